"""Whether two runs of one experiment can be ranked together."""

from typing import Any

from bench.outcome.comparison import Comparison
from bench.registry import MODELS
from bench.settings import Training
from bench.store.run_folder import first_difference

# Solvers of two code versions may differ by what they have left of their error.
SAME_DATA = 1e-3
BLIND_FORECASTS = (("persistence", "scratch"), ("mean", "scratch"))


def difference(there: Comparison, here: Comparison) -> str:
    """Name the first difference in data or budget, or return ""."""
    shared = {e.model for e in there.learned} & {e.model for e in here.learned}
    return (
        first_difference(_conditions(there, shared), _conditions(here, shared))
        or _own_budget(there, shared)
        or _own_budget(here, shared)
        or _changed_solver(there, here)
    )


def _conditions(comparison: Comparison, shared: set[str]) -> dict[str, Any]:
    settings = comparison.settings
    return {
        "pretraining_tasks": settings.pretraining_tasks,
        "new_tasks": settings.new_tasks,
        "data": {task: d.outline() | {"steps_of": d.usual} for task, d in settings.data.items()},
        "training": _common_budget(comparison),
        "precision": comparison.plan.environment.precision,
        "trials": max(map(len, settings.sweep.values()), default=1),
        "models": {name: _model(comparison, name) for name in sorted(shared)},
    }


def _model(comparison: Comparison, name: str) -> dict[str, Any]:
    settings = comparison.settings.models[name]
    row = next(entrant for entrant in comparison.learned if entrant.model == name).rows[0]
    # Our own code changes from release to release, but a user's edited model is another model.
    ours = settings.base in MODELS and MODELS[settings.base].built_in
    return settings.model_dump(include={"base", "architecture", "training"}) | {
        "sweep": [trial.trial for trial in comparison.settings.trials(name)],
        "code": ours or comparison.plan.jobs[next(iter(row.trainings.values()))].model.code,
    }


def _own_budget(comparison: Comparison, shared: set[str]) -> str:
    """Under `paper` each model has its published one."""
    if comparison.settings.profile == "paper":
        return ""
    for name in sorted({entrant.model for entrant in comparison.learned} - shared):
        for trial in comparison.settings.trials(name):
            if found := first_difference(_common_budget(comparison), _budget(trial.training)):
                return f"{name} has a budget of its own: {found}"
    return ""


def _changed_solver(there: Comparison, here: Comparison) -> str:
    """The settings cannot show that, but the score of a forecast that learns nothing does."""
    sets = [spec for data in there.settings.data.values() for spec in data.held_out]
    for pair in (p for p in BLIND_FORECASTS if p in there.by_name and p in here.by_name):
        for spec in sets:
            first, second = (
                each.by_name[pair].measure("mse", spec.name, evaluation=spec.evaluation).mean
                for each in (there, here)
            )
            if abs(first - second) > SAME_DATA * max(first, second):
                scores = f"{pair[0]} scores {first:.4g} there, {second:.4g} here"
                return f"the {spec.evaluation} data of {spec.name} differ: {scores}"
    return ""


def _common_budget(comparison: Comparison) -> dict[str, Any]:
    """Every run has the linear yardstick, and no profile gives it a recipe of its own."""
    return _budget(comparison.settings.models["linear"].training)


def _budget(training: Training) -> dict[str, Any]:
    return training.model_dump(include={"epochs", "new_task_epochs", "batch_size"})
