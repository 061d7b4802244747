"""What a reader must know to trust a table: the run's conditions, and what differed."""

from collections.abc import Iterator, Mapping
from typing import Any

from bench.plan.plan import Plan
from bench.results import Results


def conditions(plan: Plan) -> str:
    settings = plan.settings
    warning = settings.caveat and f" ({settings.caveat})"
    seeds = "one seed" if settings.seeds == 1 else f"mean ± deviation over {settings.seeds} seeds"
    return f"{settings.suite}, {settings.profile} profile{warning}, {seeds}"


def short_name(task: str) -> str:
    return task.removesuffix("_1d").removesuffix("_2d")


def notes(results: Results) -> Iterator[str]:
    plan = results.plan
    data, environment = plan.settings.data, plan.environment
    yield (
        f"Regenerated data on {' x '.join(map(str, plan.grid))} points; {data.input_frames} frames "
        f"in, {data.output_frames} out; {data.samples} samples to pretrain, "
        f"{data.new_task_samples} for a new task, {data.test_samples} to test."
    )
    workers = max(record.workers for record in results.records.values())
    yield (
        f"Timed on {environment.hardware}, one thread for each job, up to {workers} at once. "
        "An epoch is one pass over a task's training samples."
    )
    yield from _model_notes(plan)
    if any(row.method == "ewc" for row in plan.rows):
        yield "ewc stores nothing for each task, but one importance for each parameter."
    reasons = {
        f"{r.model} with {r.method}": r.not_applicable for r in plan.rows if r.not_applicable
    }
    yield from (f"{entrant} is n/a: {reason}." for entrant, reason in reasons.items())
    causes = {
        f"{job.model.name} {record.status}: {record.message}": None
        for key, job in plan.jobs.items()
        if (record := results.records[key]).status != "ok"
        and all(results.records[parent].status == "ok" for parent in job.parents)
    }
    yield from causes


def _model_notes(plan: Plan) -> Iterator[str]:
    learned = {
        name: facts
        for name, facts in plan.models.items()
        if facts.frames_per_call and not facts.yardstick
    }
    recipes = {
        name: plan.settings.models[name].training.model_dump()
        | {"predict_change": facts.predicts_change, "frames_per_call": facts.frames_per_call}
        for name, facts in learned.items()
    }
    for name in learned:
        own_recipe = {
            key: value
            for key, value in recipes[name].items()
            if any(other[key] != value for other in recipes.values())
        }
        if architecture := plan.settings.models[name].architecture:
            yield f"{name} differs from its defaults in {_list(architecture)}."
        if own_recipe:
            yield f"{name} is trained with {_list(own_recipe)}."


def _list(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={str(value).lower()}" for name, value in settings.items())
