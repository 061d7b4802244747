"""A task from the user's files: which samples, frames and points a run takes from them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bench.choices import split_names
from bench.datasets.collection import Collection, View
from bench.datasets.readers.plain import Hints
from bench.datasets.splits import Files, complete
from bench.errors import BadInput
from bench.resolving.tasks import TaskRequest, rollout_frames, task_data
from bench.settings import REGENERATED, FileData, Frozen, TaskData
from bench.store.copies import Selection, copy_samples
from bench.suite import Table
from bench.validation import validate

# A small data set gets more epochs, but not without limit.
MOST_EXTRA_EPOCHS = 20
FEWEST_POINTS = 8
# A layout's usual stride in time is taken only if it leaves this many frames to predict.
FEWEST_STRIDED_FRAMES = 10


def _paths(value: Any) -> Any:
    items = [value] if isinstance(value, str | PurePath) else value
    return [str(item) for item in items] if isinstance(items, list | tuple) else items


def _keys(value: Any) -> Any:
    """Commas also stand between the axes of `a:n,x,y`, so a key that has axes stands alone."""
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return items
    return [
        key for item in map(str, items) for key in ([item] if ":" in item else split_names(item))
    ]


Paths = Annotated[tuple[str, ...], BeforeValidator(_paths)]
Keys = Annotated[tuple[str, ...], BeforeValidator(_keys)]


class Source(Frozen):
    files: Annotated[Paths, Field(min_length=1)]
    validation_files: Paths = ()
    test_files: Paths = ()
    key: Keys = ()
    input_key: Keys = ()
    axes: str | None = None
    periodic: bool | None = None
    real_file: str = ""

    def to_files(self) -> Files:
        hints = Hints(
            keys=self.key, input_keys=self.input_key, axes=self.axes, periodic=self.periodic
        )
        return Files(
            data=self.files, validation=self.validation_files, test=self.test_files, hints=hints
        )


def read_task(request: TaskRequest) -> TaskData:
    given = dict(request.given)
    place = {key: given.pop(key) for key in Source.model_fields if key in given}
    sets = complete(validate(Source, place, prefix=f"tasks.{request.name}.").to_files().open())
    train = sets["train"]
    dims = f"{len(train.grid)}d"
    data = validate(FileData, request.usual(dims, "files", f"{dims}_files") | given, prefix="data.")
    data = data.model_copy(update=_fitted_frames(sets, data, given))
    view = _view(train, data, train.members[0].metadata.steady, data.output_frames)
    metadata = train.describe(view)
    if metadata.steady and not metadata.constant_channels:
        raise BadInput(
            f"{train.path}: has one frame and no inputs; name the inputs with --input-key, or "
            "give it a time axis with --axes"
        )
    keys = {"train": request.count_key, "validation": "validation_samples"}
    selections = {
        name: Selection(_limited(whole, data, keys.get(name, "test_samples"), given), view)
        for name, whole in sets.items()
    }
    if "rollout" in request.evaluations and not metadata.steady:
        longer = replace(_view(train, data, False, rollout_frames(data)), windows=1)
        selections["rollout"] = Selection(selections["test"].collection, longer)
    specs, dropped = copy_samples(request.name, selections)
    remarks = [*_what_was_taken(sets, selections), *dropped]
    remarks += [remark for whole in sets.values() for remark in whole.remarks]
    training = specs.pop("train")
    usual = min(request.usual(dims)[request.count_key], MOST_EXTRA_EPOCHS * training.samples)
    homogeneous = metadata.homogeneous if data.homogeneous is None else data.homogeneous
    metadata = replace(metadata, homogeneous=homogeneous)
    return task_data(metadata, data, training, list(specs.values()), metadata.grid).model_copy(
        update={
            "source": _source(train),
            "usual_samples": 0 if request.own_epochs else usual,
            "remarks": tuple(dict.fromkeys(remarks)),
        }
    )


def _fitted_frames(sets: dict[str, Collection], data: FileData, given: Table) -> Table:
    """Share out the frames that every file has. What the user has set stays."""
    shortest = min(sets.values(), key=lambda collection: collection.frames)
    conventions = sets["train"].conventions
    if shortest.frames == 1:
        return {"time_stride": 1}
    inputs = data.input_frames
    if "input_frames" not in given:
        inputs = conventions.input_frames or inputs

    def available(time_stride: int) -> int:
        return len(range(data.first_frame, shortest.frames, time_stride)) // data.windows

    wanted = inputs + (data.output_frames if "output_frames" in given else FEWEST_STRIDED_FRAMES)
    usual = conventions.time_stride if available(conventions.time_stride) >= wanted else 1
    frames = available(time_stride := data.time_stride or usual)
    if "input_frames" not in given:
        room = frames - data.output_frames if "output_frames" in given else frames // 2
        inputs = max(1, min(inputs, room))
    outputs = data.output_frames
    if "output_frames" not in given:
        outputs = max(1, min(outputs, frames - inputs))
    if inputs + outputs > frames:
        chosen = f", {frames} as chosen" * (frames != shortest.frames)
        raise BadInput(
            f"{shortest.path}: has too few frames ({shortest.frames}{chosen}) for "
            f"data.input_frames = {inputs} and data.output_frames = {outputs}"
        )
    return {"input_frames": inputs, "output_frames": outputs, "time_stride": time_stride}


def _view(train: Collection, data: FileData, steady: bool, predicted: int) -> View:
    count, step = 1 if steady else data.input_frames + predicted, data.time_stride or 1
    frames = range(data.first_frame, data.first_frame + (count - 1) * step + 1, step)
    return View(
        frames=frames, stride=data.stride or _stride(train, data.points), windows=data.windows
    )


def _stride(train: Collection, points: int) -> int:
    """Return the shortest stride that leaves about `points` points along an axis, or fewer."""
    grid = train.grid
    needed = math.ceil(math.prod(grid) ** (1 / len(grid)) / points - 1e-9)
    longest = max(1, min(2 * needed, min(grid) // FEWEST_POINTS))
    periodic = train.members[0].metadata.periodic
    allowed = [n for n in range(1, longest + 1) if not periodic or math.gcd(*grid) % n == 0]
    return next((stride for stride in allowed if stride >= needed), allowed[-1])


def _limited(whole: Collection, data: FileData, key: str, given: Table) -> Collection:
    count = math.ceil(getattr(data, key) / data.windows)
    if key in given and count > whole.samples:
        raise BadInput(
            f"{whole.path}: data.{key} = {given[key]}, but that split has {whole.samples} samples"
        )
    return whole.evenly(min(count, whole.samples))


def _source(files: Collection) -> str:
    """Name the files, and say if any of them holds regenerated data."""
    first, more = files.members[0].metadata, len(files.members) - 1
    others = f" and {more} more" * bool(more)
    made = [member.metadata.source.startswith(REGENERATED) for member in files.members]
    if any(made):
        return f"{'' if all(made) else 'partly '}{REGENERATED}, from the file {first.name}{others}"
    return first.source + others


def _what_was_taken(sets: dict[str, Collection], chosen: dict[str, Selection]) -> Iterator[str]:
    train, view = sets["train"], chosen["train"].view
    if not (metadata := train.describe(view)).steady:
        every = f", one in {view.frames.step}" * (view.frames.step > 1)
        windows = f", in {view.windows} windows" * (view.windows > 1)
        last = view.runs[-1][-1]
        yield f"Frames {view.frames.start} to {last} of {train.frames} are used{every}{windows}."
    if view.stride > 1:
        yield f"The grid of {_sizes(train.grid)} points is read at stride {view.stride}."
    for name, whole in sets.items():
        if (kept := chosen[name].collection.samples) < whole.samples:
            yield f"{name}: the first {kept:,} of {whole.samples:,} samples are used."
        if whole.members[0].location != train.members[0].location and "test" in name:
            yield f"{name}: {_source(whole)}; {_sizes(whole.describe(view).grid)} points."
    yield f"The data are {'' if metadata.periodic else 'not '}taken as periodic."


def _sizes(grid: tuple[int, ...]) -> str:
    return " x ".join(map(str, grid))
