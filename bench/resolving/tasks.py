"""A task's data: generated, or read from files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bench.datasets.dataset import Metadata
from bench.errors import BadInput, describe, require
from bench.models.problem import Problem
from bench.plugins import data_fingerprint
from bench.registry import DATASETS
from bench.settings import Data, DataSpec, FileData, TaskData
from bench.suite import Table, merged, read_profile
from bench.validation import validate

if TYPE_CHECKING:
    from bench.datasets.generator import Generator


@dataclass(frozen=True, kw_only=True)
class TaskRequest:
    name: str
    profile: str
    given: Table
    """What the suite and the user have set, as against the profile."""
    new: bool = False
    evaluations: Sequence[str] = ()
    own_epochs: bool = False

    @property
    def count_key(self) -> str:
        return "new_task_samples" if self.new else "samples"

    def usual(self, *sections: str) -> Table:
        return merged(layer.data for layer in read_profile(self.profile, ["all", *sections]))

    def resolve(self, dims: int | None = None) -> TaskData:
        if "files" in self.given:
            from bench.resolving.files import read_task

            return read_task(self)
        given = {key: value for key, value in self.given.items() if key != "real_file"}
        if misplaced := given.keys() & FileData.model_fields.keys() - Data.model_fields.keys():
            raise BadInput(f"data.{min(misplaced)} applies to files, and {self.name} is generated")
        generator = generator_of(self.name)
        dims = dims or generator.dims
        data = validate(Data, self.usual(f"{dims}d") | given, prefix="data.")
        return self._generated(generator, data, dims)

    def _generated(self, generator: "Generator", data: Data, dims: int) -> TaskData:
        frames, code = data.input_frames + data.output_frames, data_fingerprint(self.name)
        choice: dict[str, Any] = {"frames": frames, "points": data.points, "seed": data.seed}
        metadata = generator.describe(self.name, split="train", **choice)

        def spec(evaluation: str, split: str, samples: int, **changes: int) -> DataSpec:
            values: dict[str, Any] = {**choice, **changes}
            described = generator.describe(self.name, split="train", **values)
            values["frames"] = len(described.times)
            return DataSpec(
                name=self.name,
                split=split,
                evaluation=evaluation,
                samples=samples,
                code=code,
                sample_bytes=described.sample_bytes,
                **values,
            )

        tested = data.test_samples
        held_out = [
            spec("validation", "validation", data.validation_samples),
            spec("test", "test", tested),
        ]
        if "super_resolution" in self.evaluations:
            held_out.append(spec("super_resolution", "test", tested, points=2 * data.points))
        if "ood" in self.evaluations and generator.out_of_distribution:
            held_out.append(spec("ood", "ood", tested))
        if "rollout" in self.evaluations and not metadata.steady:
            longer = data.input_frames + rollout_frames(data)
            held_out.append(spec("rollout", "test", tested, frames=longer))
        train = spec("train", "train", getattr(data, self.count_key))
        return task_data(metadata, data, train, held_out, grid=(data.points,) * dims)


def generator_of(name: str) -> "Generator":
    from bench.datasets.generator import Generator

    entry = DATASETS[require("data set", name, DATASETS)]
    try:
        generator = entry.load()[name] if entry.built_in else entry.load()()
    except Exception as error:
        raise BadInput(f"task {name}: {describe(error)}") from error
    if not isinstance(generator, Generator):
        raise BadInput(f"task {name}: its function should return a bench.Simulation")
    return generator


def rollout_frames(data: Data) -> int:
    frames = data.rollout_frames or 2 * data.output_frames
    if frames <= data.output_frames:
        raise BadInput(f"data.rollout_frames = {frames}: should exceed data.output_frames")
    return frames


def task_data(
    metadata: Metadata,
    data: Data,
    train: DataSpec,
    held_out: Sequence[DataSpec],
    grid: tuple[int, ...],
) -> TaskData:
    outputs, steady = len(metadata.channels), metadata.steady
    return TaskData(
        problem=Problem(
            grid=grid,
            input_frames=1 if steady else data.input_frames,
            output_frames=1 if steady else data.output_frames,
            input_channels=len(metadata.constant_channels) + outputs * (not steady),
            output_channels=outputs,
            periodic=metadata.periodic,
            steady=steady,
        ),
        channels=metadata.channels,
        volume=metadata.volume,
        masked=metadata.masked,
        homogeneous=metadata.homogeneous and metadata.periodic,
        train=train,
        held_out=tuple(held_out),
    )
