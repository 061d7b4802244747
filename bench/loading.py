"""Data sets by name or from files, for use in Python. Reading a file does not import torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.datasets.collection import View
from bench.datasets.dataset import Dataset
from bench.datasets.readers.access import is_remote
from bench.datasets.splits import complete
from bench.errors import BadInput, require
from bench.plugins import Files, load_plugins
from bench.registry import DATASETS
from bench.resolving.files import Source
from bench.resolving.tasks import TaskRequest
from bench.settings import DataSpec, Frozen, Positive
from bench.store.data_cache import cached_dataset
from bench.validation import validate

COUNTS = {"train": "samples", "validation": "validation_samples", "test": "test_samples"}


class Amounts(Frozen):
    samples: Positive | None = None
    frames: Positive | None = None
    stride: Positive = 1
    time_stride: Positive = 1


def load_dataset(
    name: Files,
    samples: int | None = None,
    *,
    split: str | None = None,
    frames: int | None = None,
    profile: str = "quick",
    points: int | None = None,
    seed: int | None = None,
    stride: int | None = None,
    time_stride: int | None = None,
    key: str | Sequence[str] | None = None,
    input_key: str | Sequence[str] | None = None,
    axes: str | None = None,
    periodic: bool | None = None,
) -> Dataset:
    """Return a generated data set as a run uses it, or the samples of a file, folder or address.

    `profile`, `points` and `seed` are for generated data, and the keywords after them for files.
    Of files, what is not limited is read whole.
    """
    load_plugins()
    amounts = _given(samples=samples, frames=frames, stride=stride, time_stride=time_stride)
    place = _given(key=key, input_key=input_key, axes=axes, periodic=periodic)
    if isinstance(name, str) and (name in DATASETS or not _is_path(name)):
        if misplaced := [*place, *_given(stride=stride, time_stride=time_stride)]:
            raise BadInput(f"{misplaced[0]} applies to files, and {name} is not one")
        return cached_dataset(
            generated_spec(name, split or "train", samples, frames, profile, points, seed)
        )
    if misplaced := list(_given(points=points, seed=seed)):
        raise BadInput(f"{misplaced[0]} applies to generated data; thin a file with stride")
    return _read(validate(Source, place | {"files": name}), split, validate(Amounts, amounts))


def generated_spec(
    name: str,
    split: str,
    samples: int | None,
    frames: int | None,
    profile: str,
    points: int | None,
    seed: int | None,
) -> DataSpec:
    """What is None comes from the profile."""
    given = _given(points=points, seed=seed, **{COUNTS.get(split, "test_samples"): samples})
    if validate(Amounts, _given(frames=frames)).frames:
        given |= {"input_frames": 1, "output_frames": max(1, (frames or 0) - 1)}
    further = ("super_resolution", "ood")
    task = TaskRequest(name=name, profile=profile, given=given, evaluations=further).resolve()
    specs = {spec.evaluation: spec for spec in (task.train, *task.held_out)}
    if split in further and split not in specs:
        raise BadInput(f"{name} has no out-of-distribution set")
    spec = specs[require("split", split, specs)]
    if frames and frames != spec.frames:
        raise BadInput(
            f"frames = {frames}: {name} has {'one' if task.problem.steady else 'at least 2'}"
        )
    return spec


def _read(source: Source, split: str | None, amounts: Amounts) -> Dataset:
    sets = source.to_files().open()
    if split is not None and not (split in sets and split != "train"):
        sets = complete(sets)
    whole = sets[require("split", split or "train", sets)]
    if (samples := amounts.samples or whole.samples) > whole.samples:
        raise BadInput(f"{whole.path}: has {whole.samples} samples, not {samples}")
    step = amounts.time_stride
    stop = (amounts.frames - 1) * step + 1 if amounts.frames else whole.frames
    return whole.part(0, samples).load(View(frames=range(0, stop, step), stride=amounts.stride))


def _is_path(name: str) -> bool:
    path = Path(name)
    return is_remote(name) or bool(path.suffix) or path.name != name or path.exists()


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
