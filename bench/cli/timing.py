"""Time the training step and the forecast of models, as a run's jobs would run them."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict, replace
from typing import Any

from bench.cli.options import add_model_options, overrides
from bench.errors import BadInput

SECONDS_PER_TIMING = 1.5


def add_arguments(parser: ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("--suite", default="sequential_1d", help="whose settings to use")
    parser.add_argument("--json", action="store_true", help="print JSON")


def execute(options: Namespace) -> int:
    from bench.execution.resources import choose_workers
    from bench.execution.worker import Worker
    from bench.plan.environment import describe_environment
    from bench.plan.planner import make_plan
    from bench.resolving.request import Request
    from bench.timing import one_call, time_model

    request = Request(
        suite=options.suite,
        profile=options.profile,
        models=options.models,
        methods="scratch",
        overrides=overrides(options.set),
    )
    tasks = options.tasks or request.resolve()[0].tasks[:1]
    environment = describe_environment(options.device, options.precision)
    plans = [make_plan(replace(request, tasks=[task]), environment) for task in tasks]
    entrants = [(plan, e, row) for plan in plans for e in plan.experiments[:1] for row in e.rows]
    if reasons := [row.not_applicable for *_, row in entrants if row.not_applicable]:
        raise BadInput(f"{reasons[0]}; choose another task with --tasks")
    rows = []
    with Worker(plans[0].registered[0], tasks) as worker:
        for plan, experiment, row in entrants:
            named = row.model in (options.models or ())
            if row.trial == 0 and (named or not experiment.models[row.model].yardstick):
                (job,) = (plan.jobs[key] for key in row.trainings.values())
                assert job.kind == "train"
                choose_workers(plan, [one_call(job)], 1)
                timing = asdict(worker.call(time_model, job, SECONDS_PER_TIMING))
                where = plan.environment.model_dump(include={"device", "hardware", "precision"})
                rows.append(timing | {"model": row.model, "profile": options.profile} | where)
    if not rows:
        raise BadInput(f"{options.suite} has no model to time; name one with --models")
    print(json.dumps(rows, indent=1) if options.json else _table(rows))
    return 0


def _table(rows: list[dict[str, Any]]) -> str:
    from tabulate import tabulate

    headings = ["model", "task", "parameters", "batch", "frames", "step (s)", "inference (s)"]
    cells = [list(row.values())[: len(headings)] for row in rows]
    table = tabulate(cells, headings, floatfmt=".3g", intfmt=",", missingval="n/a")
    return f"{table}\n\nOne model call, {rows[0]['profile']} profile, on {rows[0]['hardware']}."
