"""A whole run: plan it, carry out its jobs, report."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.errors import BadInput, require
from bench.execution.backlog import Backlog
from bench.execution.executor import Executor
from bench.execution.progress import title
from bench.execution.resources import check_disk, check_jobs_option, choose_workers
from bench.plan.environment import describe_environment
from bench.plan.plan import Plan
from bench.plan.planner import make_plan
from bench.plugins import Files, load_plugins
from bench.reporting.report import write_report
from bench.resolving.request import Names, Request, file_options
from bench.results import Results
from bench.store.run_folder import RunFolder

if TYPE_CHECKING:
    from bench.execution.slurm import Cluster


def run(
    suite: str | Path | None = None,
    *,
    data: Files = (),
    validation_data: Files = (),
    test_data: Files = (),
    key: str | Sequence[str] = (),
    input_key: str | Sequence[str] = (),
    axes: str | None = None,
    periodic: bool | None = None,
    profile: str = "quick",
    models: Names = None,
    methods: Names = None,
    tasks: Names = None,
    seeds: int = 1,
    settings: Mapping[str, Any] | None = None,
    plugins: Files = (),
    device: str = "auto",
    precision: str = "float32",
    jobs: int | None = None,
    executor: str = "local",
    slurm: Mapping[str, object] | None = None,
    out: str | Path | None = None,
) -> Results:
    """Do what `python -m bench run` does. `settings` takes the keys of `--set`.

    Bad input raises `BadInput`. A job that fails raises nothing: see `Results.ok`.
    """
    load_plugins(plugins)
    request = Request(
        suite=None if suite is None else str(suite),
        files=file_options(data, validation_data, test_data, key, input_key, axes, periodic),
        profile=profile,
        models=models,
        methods=methods,
        tasks=tasks,
        seeds=seeds,
        precision=precision,
        overrides=settings or {},
        plugins=[str(plugins)] if isinstance(plugins, str | Path) else list(map(str, plugins)),
    )
    return carry_out(request, Venue(device, jobs, executor, slurm or {}), out)


@dataclass(frozen=True)
class Venue:
    """Where the jobs run."""

    device: str
    jobs: int | None
    executor: str
    slurm: Mapping[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_jobs_option(self.jobs)
        local = require("executor", self.executor, ("local", "slurm")) == "local"
        if local and self.slurm:
            raise BadInput("--slurm needs --executor slurm")
        if self.jobs and not local:
            raise BadInput("--jobs is for the local executor; SLURM decides how many run at once")

    def cluster(self) -> "Cluster | None":
        if self.executor == "local":
            return None
        from bench.execution.slurm import Cluster

        return Cluster(self.slurm)


def folder_for(plan: Plan, out: str | Path | None) -> RunFolder:
    return RunFolder.default_for(plan) if out is None else RunFolder(out)


def carry_out(request: Request, venue: Venue, out: str | Path | None) -> Results:
    if cluster := venue.cluster():
        # Bad input must not wait in the queue to be refused.
        make_plan(request, describe_environment("cpu", request.precision))
    describe = cluster.environment if cluster else describe_environment
    plan = make_plan(request, describe(venue.device, request.precision))
    folder = folder_for(plan, out)
    folder.check_free_for(plan)
    backlog = Backlog(plan, folder.jobs, copy=False)
    check_disk(backlog)
    workers = 0 if cluster else choose_workers(plan, backlog.jobs.values(), venue.jobs)
    with folder.claimed_for(plan):
        backlog = Backlog(plan, folder.jobs, copy=True)
        for job in backlog.damaged:
            print(f"{title(job)}: its weights are damaged, so it runs again", file=sys.stderr)
        if backlog.jobs:
            cluster.run(backlog) if cluster else Executor(backlog, workers).run()
        results = Results(folder.path, plan, folder.records(plan))
        write_report(results)
    return results
