"""Join runs into one, if they can be ranked together."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.errors import BadInput
from bench.outcome.comparison import Comparison
from bench.plan.plan import Experiment, Plan, Row
from bench.results import Results, load_results
from bench.settings import Settings, Training
from bench.store.files import replacing
from bench.store.run_folder import RunFolder, first_difference

BUDGET = {"epochs", "new_task_epochs", "batch_size"}
# Solvers of two code versions may differ by what they have left of their error.
SAME_DATA = 1e-3


def merge(runs: Sequence[Results], out: str | Path | None) -> Results:
    """Write a run folder with all the runs' rows. Of two alike, the one with more seeds stays."""
    plan = _merged_plan(runs)
    folder = RunFolder.default_for(plan) if out is None else RunFolder(out)
    with folder.claimed_for(plan):
        for run in reversed(runs):
            source = RunFolder(run.folder).jobs
            for key in plan.jobs.keys() & run.records.keys():
                if source.weights(key).exists() and not folder.jobs.weights(key).exists():
                    with replacing(folder.jobs.weights(key)) as path:
                        shutil.copyfile(source.weights(key), path)
                if run.records[key].final or not folder.jobs.read(key):
                    folder.jobs.write(key, run.records[key])
    return load_results(folder.path)


def _merged_plan(runs: Sequence[Results]) -> Plan:
    groups: dict[str, list[tuple[Results, Comparison, int]]] = {}
    origins = 0
    for run in runs:
        if run.plan.profile != runs[0].plan.profile:
            raise _refusal(
                runs[0], run, f"profile is {runs[0].plan.profile} there, {run.plan.profile} here"
            )
        for comparison in (c for main in run.comparisons for c in (main, *main.variations)):
            group = groups.setdefault(comparison.settings.title, [])
            for earlier, other, _ in group:
                if difference := _difference(other, comparison):
                    raise _refusal(earlier, run, f"{comparison.settings.title}: {difference}")
            group.append((run, comparison, origins))
        origins += len(run.plan.origins)
    suites = dict.fromkeys(group[0][1].settings.suite for group in groups.values())
    return Plan(
        name=f"{next(iter(suites))}-merged" if len(suites) == 1 else "merged",
        profile=runs[0].plan.profile,
        origins=tuple(origin for run in runs for origin in run.plan.origins),
        experiments=tuple(_joined([(c.experiment, n) for _, c, n in g]) for g in groups.values()),
        jobs={key: job for run in runs for key, job in run.plan.jobs.items()},
    )


def _joined(experiments: Sequence[tuple[Experiment, int]]) -> Experiment:
    """Each experiment comes with the number of origins before its own."""
    rows: dict[tuple[str, str], list[Row]] = {}
    for experiment, offset in experiments:
        own: dict[tuple[str, str], list[Row]] = {}
        for row in experiment.rows:
            moved = row.model_copy(update={"origin": row.origin + offset})
            own.setdefault((row.model, row.method), []).append(moved)
        rows |= {pair: new for pair, new in own.items() if len(new) > len(rows.get(pair, ()))}
    all_of = [experiment for experiment, _ in reversed(experiments)]
    facts = {name: facts for e in all_of for name, facts in e.models.items()}
    ordered = sorted(rows, key=lambda pair: facts[pair[0]].yardstick)
    known = {name: model for e in all_of for name, model in e.settings.models.items()}
    models = {
        name: known[name].model_copy(update={"methods": tuple(m for n, m in ordered if n == name)})
        for name, _ in ordered
    }
    sweep = {name: trials for e in all_of for name, trials in e.settings.sweep.items()}
    seeds = max(experiment.settings.seeds for experiment in all_of)
    return Experiment(
        settings=all_of[-1].settings.model_copy(
            update={"models": models, "sweep": sweep, "seeds": seeds}
        ),
        models=facts,
        rows=tuple(row for pair in ordered for row in rows[pair]),
        similarity=next((e.similarity for e in reversed(all_of) if e.similarity), None),
    )


def _difference(there: Comparison, here: Comparison) -> str:
    shared = there.settings.models.keys() & here.settings.models.keys()
    learned = {name for name in shared if not here.experiment.models[name].yardstick}
    theirs, ours = (_conditions(each.settings, learned) for each in (there, here))
    if difference := first_difference(theirs, ours):
        return difference
    # Under `paper` each model has its published budget.
    for settings in (c.settings for c in (there, here) if c.settings.profile != "paper"):
        common = _budget(_common_training(settings))
        for name in sorted(settings.models.keys() - shared):
            for trial in settings.trials(name):
                if difference := first_difference(common, _budget(trial.training)):
                    return f"{name} has a budget of its own: {difference}"
    # The settings cannot show that a solver has changed, but a forecast that learns nothing does.
    for pair in (
        there.by_name.keys()
        & here.by_name.keys()
        & {("persistence", "scratch"), ("mean", "scratch")}
    ):
        for task, data in there.settings.data.items():
            for name in (spec.evaluation for spec in data.held_out):
                first, second = (
                    c.by_name[pair].measure("mse", task, evaluation=name).mean
                    for c in (there, here)
                )
                if not math.isnan(first + second) and not math.isclose(
                    first, second, rel_tol=SAME_DATA
                ):
                    scores = f"{pair[0]} scores {first:.4g} there, {second:.4g} here"
                    return f"the {name} data of {task} differ: {scores}"
    return ""


def _conditions(settings: Settings, shared: set[str]) -> dict[str, Any]:
    return {
        "pretraining_tasks": settings.pretraining_tasks,
        "new_tasks": settings.new_tasks,
        "data": {
            task: data.outline() | {"steps_of": data.usual} for task, data in settings.data.items()
        },
        "training": _budget(_common_training(settings)),
        "trials": max(map(len, settings.sweep.values()), default=1),
        "models": {
            name: {
                **settings.models[name].model_dump(include={"base", "architecture", "training"}),
                "sweep": [trial.trial for trial in settings.sweep.get(name, ())],
            }
            for name in sorted(shared)
        },
    }


def _common_training(settings: Settings) -> Training:
    """Every run has the linear yardstick, and no profile gives it a recipe of its own."""
    return settings.models["linear"].training


def _budget(training: Training) -> dict[str, Any]:
    return training.model_dump(include=BUDGET)


def _refusal(there: Results, here: Results, difference: str) -> BadInput:
    return BadInput(
        f"{there.folder} (there) and {here.folder} (here) cannot be ranked together: {difference}"
    )
