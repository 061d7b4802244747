"""Compare models on a suite or on your own data, and write the tables, figures and report."""

from argparse import ArgumentParser, Namespace
from datetime import timedelta
from typing import TYPE_CHECKING

from bench.choices import split_names
from bench.cli.options import add_layout_options, add_model_options, overrides
from bench.cli.report import show

if TYPE_CHECKING:
    from bench.resolving.request import Request
    from bench.runner import Venue


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--suite", help="a name from `list suites`, or a TOML file")
    for name, summary in {
        "data": "your own files, a folder or an HTTP address",
        "validation-data": "default: a tenth of the rest",
        "test-data": "default: a tenth; each further one is scored on its own",
    }.items():
        parser.add_argument(
            f"--{name}", nargs="+", action="extend", default=[], metavar="FILE", help=summary
        )
    add_layout_options(parser)
    add_model_options(parser)
    parser.add_argument(
        "--methods", type=split_names, action="extend", metavar="A,B", help="default: the suite's"
    )
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="repeats (default: 1)")
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="jobs at once (default: one per core)"
    )
    parser.add_argument("--executor", default="local", help="local (default) or slurm")
    parser.add_argument(
        "--slurm",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="an option of sbatch, such as partition=gpu, time=2:00:00 or gres=gpu:1; repeatable",
    )
    parser.add_argument("--out", metavar="DIR", help="default: a new folder in results/runs")
    parser.add_argument("--dry-run", action="store_true", help="only estimate time and disk")


def execute(options: Namespace) -> int:
    from bench.resolving.request import Request, file_options
    from bench.runner import Venue, carry_out

    names = ("data", "validation_data", "test_data", "key", "input_key", "axes", "periodic")
    request = Request(
        suite=options.suite,
        files=file_options(*(getattr(options, name) for name in names)),
        plugins=options.plugin,
        profile=options.profile,
        models=options.models,
        methods=options.methods,
        tasks=options.tasks,
        seeds=options.seeds,
        precision=options.precision,
        overrides=overrides(options.set),
    )
    pairs = (assignment.partition("=") for assignment in options.slurm)
    slurm = {name.strip(): value.strip() if equals else True for name, equals, value in pairs}
    venue = Venue(options.device, options.jobs, options.executor, slurm)
    if options.dry_run:
        _describe(request, venue, options.out)
        return 0
    return show(carry_out(request, venue, options.out))


def _describe(request: "Request", venue: "Venue", out: str | None) -> None:
    from bench.execution.backlog import Backlog
    from bench.execution.estimate import estimate
    from bench.execution.resources import choose_workers
    from bench.plan.environment import describe_environment
    from bench.plan.planner import make_plan
    from bench.reporting.captions import data_notes
    from bench.runner import folder_for

    # Nothing is submitted, so for a cluster too this machine is what gets measured.
    local = venue.executor == "local"
    plan = make_plan(
        request, describe_environment(venue.device if local else "auto", request.precision)
    )
    folder = folder_for(plan, out)
    if local:
        folder.check_free_for(plan)
    backlog = Backlog(plan, folder.jobs, copy=False)
    workers = choose_workers(plan, backlog.jobs.values(), venue.jobs)
    cost = estimate(backlog, workers)
    print(f"{plan.name}, {plan.profile} profile{plan.caveat and f' ({plan.caveat})'}")
    for experiment in (each for each in plan.experiments if not each.settings.variation):
        settings = experiment.settings
        print(f"{settings.title}: {', '.join(settings.tasks)}; seeds: {settings.seeds}")
        for note in data_notes(settings):
            print(f"  {note}")
        for name, model in settings.models.items():
            parameters = sum(experiment.models[name].parts.values())
            print(f"  {name} ({parameters:,} parameters): {', '.join(model.methods)}")
    print(f"jobs: {cost.jobs_left} of {len(plan.jobs)} to run, {workers} at a time")
    print(f"time: about {timedelta(seconds=round(cost.seconds))} on {plan.environment.hardware}")
    print(f"disk: about {cost.disk_bytes / 1e6:,.0f} MB, cache included")
    print(f"folder: {folder.path}" if local else "These are this machine's figures, not a node's.")
