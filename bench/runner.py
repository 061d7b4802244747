"""A whole run: plan it, carry out its jobs, report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bench.execution.executor import Executor
from bench.execution.resources import choose_workers
from bench.plan.plan import Plan
from bench.plan.planner import make_plan
from bench.plugins import Files, load_plugins
from bench.reporting.report import write_report
from bench.request import Names, Request
from bench.results import Results, load_results
from bench.store.run_folder import RunFolder


def run(
    suite: str | Path,
    *,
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
        suite=str(suite),
        profile=profile,
        models=models,
        methods=methods,
        tasks=tasks,
        seeds=seeds,
        overrides=settings or {},
    )
    return carry_out(make_plan(request.resolve(), device), jobs=jobs, out=out)


def folder_for(plan: Plan, out: str | Path | None) -> RunFolder:
    return RunFolder.default_for(plan) if out is None else RunFolder(out)


def carry_out(plan: Plan, *, jobs: int | None, out: str | Path | None) -> Results:
    workers, folder = choose_workers(plan, jobs), folder_for(plan, out)
    with folder.claimed_for(plan):
        Executor(plan, folder.jobs, workers).run()
        results = load_results(folder.path)
        write_report(results)
    return results
