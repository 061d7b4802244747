"""What a reader must know to trust a table: the run's conditions, and what differed."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from bench.outcome.comparison import Comparison
from bench.settings import REGENERATED, Settings, TaskData

EVALUATIONS = {
    "test": "test data",
    "super_resolution": "the test samples at twice the resolution",
    "ood": "out-of-distribution data",
    "rollout": "the test samples, rolled out beyond the training horizon",
}


def conditions(*comparisons: Comparison, spread: bool = True) -> str:
    """Return the suites, the profile, the seeds and the data."""
    plan, settings = comparisons[0].plan, [comparison.settings for comparison in comparisons]
    title = (
        settings[0].title
        if len(settings) == 1
        else " and ".join(dict.fromkeys(s.suite for s in settings))
    )
    counts = sorted({len(e.rows) for comparison in comparisons for e in comparison.entrants})
    seeds = "one seed"
    if counts[-1] > 1:
        number = " to ".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
        seeds = f"mean{' ± 95% interval' * spread} over {number} seeds"
    sources = dict.fromkeys(data.source for each in settings for data in each.data.values())
    data = ", ".join("regenerated data" if source == REGENERATED else source for source in sources)
    profile = f"{plan.profile} profile{plan.caveat and f' ({plan.caveat})'}"
    if (precision := plan.environment.precision) != "float32":
        profile += f"; trained in {precision}"
    return f"{title}; {profile}; {seeds}; {data}"


def short_names(settings: Settings) -> dict[str, str]:
    short = {task: re.sub(r"_[123]d$", "", task) for task in settings.tasks}
    return short if len(set(short.values())) == len(short) else {task: task for task in short}


def described(evaluation: str) -> str:
    return EVALUATIONS.get(evaluation, f"the set {evaluation}")


def machine_letter(comparison: Comparison, hardware: str) -> str:
    return ascii_uppercase[comparison.machines.index(hardware) % 26]


def notes(comparison: Comparison) -> Iterator[str]:
    yield from data_notes(comparison.settings)
    yield timing_note(comparison)
    yield from _model_notes(comparison)
    entrants = comparison.entrants
    if any(entrant.method == "ewc" for entrant in entrants):
        yield "ewc stores nothing for each task, but one importance for each parameter."
    if comparison.settings.seeds > 1 and (
        single := [e.name for e in comparison.learned if not e.rows[1:]]
    ):
        yield f"One seed only, so not tested against the best row: {'; '.join(single)}."
    yield from (
        f"{e.model} with {e.method} is n/a: {e.not_applicable}."
        for e in entrants
        if e.not_applicable
    )
    yield from troubles(comparison)


def data_notes(settings: Settings) -> Iterator[str]:
    alike: dict[str, list[str]] = defaultdict(list)
    for task, name in short_names(settings).items():
        alike[_data_note(settings.data[task])].append(name)
    for note, names in alike.items():
        yield f"{', '.join(names) if len(alike) > 1 else 'Data'}: {note}"


def timing_note(comparison: Comparison) -> str:
    records, machines = comparison.records, comparison.machines
    trainings = [
        (r.model, records[k]) for r in comparison.experiment.rows for k in r.trainings.values()
    ]
    workers, where = max(record.workers for _, record in trainings), machines[0]
    if machines[1:]:
        listed = "; ".join(f"{machine_letter(comparison, m)}: {m}" for m in machines)
        where = f"different machines, whose times cannot be compared ({listed})"
    graphed = {model for model, record in trainings if record.cuda_graphs}
    return (
        f"Timed on {where}, one thread for each job, "
        + (f"up to {workers} at once. " if workers else "as the cluster placed them. ")
        + f"Steps ran as CUDA graphs for {', '.join(sorted(graphed))}. " * bool(graphed)
        + "An epoch is one pass over a task's training samples."
    )


def troubles(comparison: Comparison) -> list[str]:
    """Return the first cause of each result that diverged or failed, or could not be scored."""
    causes, records = [], comparison.records
    for entrant in comparison.entrants:
        for row in entrant.rows:
            for key in (*row.trainings.values(), *row.evaluations.values()):
                record, parents = records[key], comparison.plan.jobs[key].parents
                if record.status != "ok" and all(records[p].status == "ok" for p in parents):
                    causes.append(f"{row.model} {record.status}: {record.message}")
                for score in (score for score in record.scores if score.status != "ok"):
                    why = score.message or "its forecast is not finite"
                    causes.append(f"{row.model} is {score.status} on {score.evaluation}: {why}.")
    return list(dict.fromkeys(causes))


def listed(settings: Mapping[str, Any]) -> str:
    flat = [
        f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        if not isinstance(value, dict)
        else listed(value)
        for name, value in settings.items()
    ]
    return ", ".join(flat)


def _data_note(data: TaskData) -> str:
    problem, (validation, test, *_) = data.problem, data.held_out
    frames = f"{_frames(problem.input_frames)} in, {problem.output_frames} out"
    more_epochs = data.usual > data.train.samples
    counts = f"{data.train.samples:,} samples to train, {validation.samples:,} to validate, "
    counts += f"{test.samples:,} to test"
    sentences: Sequence[str] = [
        f"{data.source}; {' x '.join(map(str, problem.grid))} points; "
        f"{'steady' if problem.steady else frames}; {counts}.",
        *[f"Epochs are added to give the steps of {data.usual:,} samples."] * more_epochs,
        *(
            f"The rollout has {spec.frames - problem.input_frames} frames."
            for spec in data.held_out
            if spec.evaluation == "rollout"
        ),
        *data.remarks,
    ]
    return " ".join(sentences)


def _frames(number: int) -> str:
    return f"{number} frame{'s' * (number > 1)}"


def _model_notes(comparison: Comparison) -> Iterator[str]:
    settings, facts = comparison.settings, comparison.experiment.models
    learned = dict.fromkeys(entrant.model for entrant in comparison.learned)
    recipes = {
        name: settings.models[name].training.model_dump()
        | {
            "predict_change": facts[name].predicts_change,
            "frames_per_call": facts[name].frames_per_call,
        }
        for name in learned
    }
    for name, recipe in recipes.items():
        # What most models share goes without saying.
        own = {
            key: value
            for key, value in recipe.items()
            if value != statistics.mode(other[key] for other in recipes.values())
        }
        model, clauses = settings.models[name], []
        if model.base != name:
            clauses.append(f"is {model.base}")
        if model.architecture:
            clauses.append(f"has {listed(model.architecture)}")
        if own:
            clauses.append(f"is trained with {listed(own)}")
        if clauses:
            yield f"{name} {', and '.join(clauses)}."
    if settings.sweep:
        trials = len(next(iter(settings.sweep.values())))
        yield f"Each row is the best of {trials} trials on validation data; see the sweep table."
