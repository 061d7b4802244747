"""The container that every source of fields fills."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.datasets.capacity import require_memory

Split = Literal["train", "validation", "test", "ood"]
Values = NDArray[np.float32]
Axis = NDArray[np.float64]

FLOAT_BYTES = 4
# Data move between solvers, files and models in blocks of samples of about this size.
BLOCK_BYTES = 32 * 2**20


class Block(NamedTuple):
    """Some samples, shaped like a data set's arrays."""

    fields: Values
    constants: Values


@dataclass(frozen=True, kw_only=True, eq=False)
class Metadata:
    """What is needed to interpret a data set's arrays."""

    name: str
    source: str
    """Starts with "regenerated" and gives the solver's settings, or names the files."""
    channels: tuple[str, ...]
    constant_channels: tuple[str, ...] = ()
    times: Axis
    coordinates: tuple[Axis, ...]
    periodic: bool
    homogeneous: bool = False
    """Whether a shifted sample is known to be as valid as the original."""
    masked: bool = False
    """Whether the last constant channel is 1 inside the domain and 0 outside."""

    @property
    def grid(self) -> tuple[int, ...]:
        return tuple(len(axis) for axis in self.coordinates)

    @property
    def steady(self) -> bool:
        """A steady problem maps the constants to a single frame."""
        return len(self.times) == 1

    @property
    def frame_spacing(self) -> float:
        return _spacing(self.times)

    @property
    def volume(self) -> float:
        return math.prod(len(axis) * abs(_spacing(axis)) or 1 for axis in self.coordinates)

    @property
    def sample_bytes(self) -> int:
        planes = len(self.times) * len(self.channels) + len(self.constant_channels)
        return FLOAT_BYTES * planes * math.prod(self.grid)

    def empty(self, samples: int) -> Block:
        return Block(
            np.empty((samples, len(self.times), len(self.channels), *self.grid), np.float32),
            np.empty((samples, len(self.constant_channels), *self.grid), np.float32),
        )

    def gather(self, blocks: Iterable[Block], samples: int) -> "Dataset":
        require_room_to_load(self.name, samples, self.sample_bytes)
        (fields, constants), start = self.empty(samples), 0
        for block in blocks:
            place = slice(start, start := start + len(block.fields))
            fields[place], constants[place] = block
        return Dataset(**vars(self), fields=fields, constants=constants)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Dataset(Metadata):
    """Samples in physical units."""

    fields: Values
    """What is to be predicted, shaped (sample, time, channel, *space)."""
    constants: Values
    """Inputs that do not change in time, shaped (sample, channel, *space)."""

    def __repr__(self) -> str:
        return (
            f"Dataset({self.name!r}, fields {self.fields.shape}, constants {self.constants.shape})"
        )


def require_room_to_load(name: str, samples: int, sample_bytes: int) -> None:
    what = f"{name}: loading {samples:,} samples"
    require_memory(samples * sample_bytes, what, "ask for fewer, or fewer points")


def unit_axes(grid: Iterable[int]) -> tuple[Axis, ...]:
    return tuple(np.arange(points) / points for points in grid)


def _spacing(axis: Axis) -> float:
    return float(axis[-1] - axis[0]) / max(1, len(axis) - 1)
