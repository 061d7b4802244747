"""A run's trained models, for use in Python."""

from pathlib import Path

from bench.errors import BadInput, require
from bench.outcome.comparison import Comparison
from bench.plan.plan import Row
from bench.plugins import Files, load_plugins
from bench.registry import MODELS
from bench.results import Results
from bench.store.records import Record
from bench.store.run_folder import RunFolder
from bench.training.predictor import Predictor
from bench.training.weights import load_weights, restore


def load_model(
    run: str | Path,
    model: str,
    *,
    task: str | None = None,
    method: str | None = None,
    stage: int | None = None,
    seed: int = 0,
    suite: str | None = None,
    variation: str = "",
    plugins: Files = (),
) -> Predictor:
    """Return a run's predictor for `task` as it was after `stage` (by default the last), on CPU.

    `task`, `method` and `suite` may be left out where the run leaves no choice.
    """
    folder = RunFolder(run)
    plan = folder.plan()
    # Only a sweep's choice needs the records, so a run that is under way can be opened too.
    swept = any(experiment.settings.sweep for experiment in plan.experiments)
    results = Results(folder.path, plan, folder.records(plan) if swept else {})
    load_plugins(plugins)
    comparison, task = _comparison(results, model, task, suite, variation)
    if comparison.settings.models[model].base not in MODELS:
        raise BadInput(f"{model!r} is not registered; name its file with plugins=[...]")
    row = _row(comparison, model, method, seed)
    stage = max(row.evaluations) if stage is None else stage
    require("stage", str(stage), [str(known) for known in row.evaluations])
    job = plan.jobs[row.evaluations[stage]]
    assert job.kind == "evaluate"
    cell = next((cell for cell in job.cells if cell.task.name == task), None)
    needs = cell.needs if cell else ()
    files = [folder.jobs.weights(key) for key in needs]
    if cell is None or not all(file.exists() for file in files):
        raise BadInput(f"{run} has no weights for {model} with {row.method} on {task}")
    records: dict[str, Record] = {}
    for key, file in zip(needs, files, strict=True):
        if (record := folder.jobs.finished(key, records)) is None:
            advice = "repeat the run's command to train it again"
            raise BadInput(f"{file} is damaged, or was trained from other weights; {advice}")
        records[key] = record
    return restore(job.model, cell, load_weights(files))


def _comparison(
    results: Results, model: str, task: str | None, suite: str | None, variation: str
) -> tuple[Comparison, str]:
    found = results.comparisons
    require("model", model, [name for each in found for name in each.settings.models])
    found = [each for each in found if model in each.settings.models]
    task = _one_of("task", task, [name for each in found for name in each.settings.tasks])
    by_suite = {each.settings.suite: each for each in found if task in each.settings.tasks}
    main = by_suite[_one_of("suite", suite, list(by_suite))]
    variations = {each.settings.variation: each for each in (main, *main.variations)}
    return variations[require("variation", variation, variations)], task


def _row(comparison: Comparison, model: str, method: str | None, seed: int) -> Row:
    method = _one_of("method", method, list(comparison.settings.models[model].methods))
    rows = {str(row.seed): row for row in comparison.by_name[model, method].rows}
    row = rows[require("seed", str(seed), rows)]
    if row.not_applicable:
        raise BadInput(row.not_applicable)
    return row


def _one_of(kind: str, name: str | None, choices: list[str]) -> str:
    if name is None and len(set(choices)) > 1:
        raise BadInput(f"name one of the {kind}s: {', '.join(dict.fromkeys(choices))}")
    return require(kind, name or choices[0], choices)
