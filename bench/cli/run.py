"""Run a suite and write its metrics, tables and figures."""

from argparse import ArgumentParser, Namespace
from datetime import timedelta
from typing import TYPE_CHECKING

from bench.choices import split_names
from bench.cli.options import add_model_options, overrides
from bench.cli.report import show

if TYPE_CHECKING:
    from bench.plan.plan import Plan


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--suite", required=True, help="a name from `list suites`, or a TOML file")
    add_model_options(parser)
    parser.add_argument(
        "--methods", type=split_names, action="extend", metavar="A,B", help="default: the suite's"
    )
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="repeats (default: 1)")
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="jobs at once (default: one per core)"
    )
    parser.add_argument("--out", metavar="DIR", help="default: a new folder in results/runs")
    parser.add_argument("--dry-run", action="store_true", help="only estimate time and disk")


def execute(options: Namespace) -> int:
    from bench.plan.planner import make_plan
    from bench.request import Request
    from bench.runner import carry_out

    request = Request(
        suite=options.suite,
        profile=options.profile,
        models=options.models,
        methods=options.methods,
        tasks=options.tasks,
        seeds=options.seeds,
        overrides=overrides(options.set),
    )
    plan = make_plan(request.resolve(), options.device)
    if options.dry_run:
        _describe(plan, options)
        return 0
    return show(carry_out(plan, jobs=options.jobs, out=options.out))


def _describe(plan: "Plan", options: Namespace) -> None:
    from bench.execution.estimate import estimate
    from bench.execution.resources import choose_workers
    from bench.reporting.captions import conditions
    from bench.runner import folder_for

    workers, folder = choose_workers(plan, options.jobs), folder_for(plan, options.out)
    folder.check_free_for(plan)
    cost = estimate(plan, folder, workers)
    print(conditions(plan))
    print(f"tasks: {', '.join(plan.settings.tasks)}")
    for name, model in plan.settings.models.items():
        parameters = sum(plan.models[name].parts.values())
        print(f"{name} ({parameters:,} parameters): {', '.join(model.methods)}")
    print(f"jobs: {cost.jobs_left} of {len(plan.jobs)} to run, {workers} at a time")
    print(f"time: about {timedelta(seconds=round(cost.seconds))} on {plan.environment.hardware}")
    print(f"disk: about {cost.disk_bytes / 1e6:,.0f} MB, cache included")
    print(f"folder: {folder.path}")
