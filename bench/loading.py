"""Data sets and trained models, for use in Python."""

from pathlib import Path

from bench.datasets.dataset import Dataset, Split
from bench.errors import BadInput, require
from bench.plan.jobs import DataSpec
from bench.plan.plan import Plan, Row
from bench.plugins import Files, data_fingerprint, load_plugins
from bench.registry import DATASETS, MODELS
from bench.settings import Data
from bench.store.data_cache import cached_dataset
from bench.store.run_folder import RunFolder
from bench.suite import read_profile
from bench.training.predictor import Predictor
from bench.training.weights import load_weights, restore
from bench.validation import validate


def load_dataset(
    name: str,
    samples: int | None = None,
    *,
    split: Split = "train",
    profile: str = "quick",
    points: int | None = None,
    seed: int | None = None,
) -> Dataset:
    """Return the trajectories that a run uses. What is not given comes from the profile."""
    load_plugins()
    entry = DATASETS[require("data set", name, DATASETS)]
    counts = {"train": "samples", "validation": "validation_samples", "test": "test_samples"}
    count = counts[require("split", split, counts)]
    layers = read_profile(profile, entry.load()().dims)
    values = {key: value for layer in layers for key, value in layer.data.items()}
    given = {count: samples, "points": points, "seed": seed}
    data = validate(Data, values | {key: v for key, v in given.items() if v is not None})
    return cached_dataset(
        DataSpec.of(name, split, getattr(data, count), data, data_fingerprint(name))
    )


def load_model(
    run: str | Path,
    model: str,
    *,
    task: str,
    method: str | None = None,
    stage: int | None = None,
    seed: int = 0,
    plugins: Files = (),
) -> Predictor:
    """Return a run's predictor for `task` as it was after `stage` (by default the last), on CPU.

    `method` may be left out if the run has only one for this model.
    """
    folder = RunFolder(run)
    plan = folder.plan()
    load_plugins(plugins)
    if model in plan.models and model not in MODELS:
        raise BadInput(f"{model!r} is not registered; name its file with plugins=[...]")
    row = _row(plan, model, method, seed)
    stage = max(row.evaluations) if stage is None else stage
    require("stage", str(stage), [str(known) for known in row.evaluations])
    job = plan.jobs[row.evaluations[stage]]
    assert job.kind == "evaluate"
    cells = {cell.task.name: cell for cell in job.cells}
    cell = cells[require("task", task, cells)]
    files = [folder.jobs.weights(key) for key in cell.needs]
    if not all(file.exists() for file in files):
        raise BadInput(f"{run} has no weights for {model} with {row.method} on {task}")
    return restore(job.model, cell, load_weights(files))


def _row(plan: Plan, model: str, method: str | None, seed: int) -> Row:
    methods = plan.settings.models[require("model", model, plan.settings.models)].methods
    if method is None and len(methods) > 1:
        raise BadInput(f"name one of {model}'s methods: {', '.join(methods)}")
    method = require("method", method or methods[0], methods)
    rows = {str(row.seed): row for row in plan.rows if (row.model, row.method) == (model, method)}
    row = rows[require("seed", str(seed), rows)]
    if row.not_applicable:
        raise BadInput(row.not_applicable)
    return row
