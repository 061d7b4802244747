"""A whole run: plan it, carry out its jobs, report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.execution.executor import Executor, unfinished
from bench.execution.resources import check_disk, choose_workers
from bench.plan.plan import Plan
from bench.plan.planner import make_plan
from bench.plugins import Files, load_plugins
from bench.reporting.report import write_report
from bench.resolving.request import Names, Request, file_options
from bench.results import Results, load_results
from bench.store.run_folder import RunFolder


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
    jobs: int | None = None,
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
        overrides=settings or {},
        plugins=[str(plugins)] if isinstance(plugins, str | Path) else list(map(str, plugins)),
    )
    return carry_out(make_plan(request, device), jobs=jobs, out=out)


def folder_for(plan: Plan, out: str | Path | None) -> RunFolder:
    return RunFolder.default_for(plan) if out is None else RunFolder(out)


def carry_out(plan: Plan, *, jobs: int | None, out: str | Path | None) -> Results:
    workers, folder = choose_workers(plan, jobs), folder_for(plan, out)
    check_disk(unfinished(plan, folder.jobs))
    with folder.claimed_for(plan):
        Executor(plan, folder.jobs, workers).run()
        results = load_results(folder.path)
        write_report(results)
    return results
