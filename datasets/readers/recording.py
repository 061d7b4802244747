"""What a reader finds in a file. One piece of slicing then serves every layout."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bench.datasets.dataset import Block, Metadata, unit_axes
from bench.datasets.errors import BadInput
from bench.datasets.readers.arrays import Array, whole

SPACE = "xyz"


@dataclass(frozen=True)
class Variable:
    """An array, with a letter for each axis: n (sample), t (time), c (channel), x, y and z.

    Several n or c axes count as one. Along an axis that it lacks, a variable is constant.
    """

    name: str
    array: Array
    axes: str
    components: Sequence[str] = ()

    def __post_init__(self) -> None:
        shape = self.array.shape
        if len(shape) != len(self.axes):
            raise BadInput(
                f"{self.name} is shaped {shape}, which does not fit the axes {self.axes}"
            )
        if self.array.dtype.kind not in "biuf":
            raise BadInput(f"{self.name} holds {self.array.dtype}, not real numbers")
        if 0 in shape:
            raise BadInput(f"{self.name} is empty: it is shaped {shape}")

    def lengths(self, axis: str) -> list[int]:
        return [n for n, letter in zip(self.array.shape, self.axes, strict=True) if letter == axis]

    def length(self, axis: str) -> int:
        return math.prod(self.lengths(axis))

    @property
    def channels(self) -> Sequence[str]:
        count = self.length("c")
        numbered = [f"{self.name}_{number}" for number in range(count)]
        return [self.name] if count == 1 and not self.components else self.components or numbered

    def read(self, samples: range, frames: range, stride: int, dims: int) -> np.ndarray:
        """Return (sample, time, channel, *space), of length 1 along the axes that it lacks."""
        if len(folded := self.lengths("n")) > 1:
            places = zip(*np.unravel_index(samples, folded), strict=True)
            picks = [[slice(n, n + 1) for n in place] for place in places]
        else:
            picks = [[slice(samples.start, samples.stop)]]
        order = sorted(range(len(self.axes)), key=lambda n: f"ntc{SPACE}".index(self.axes[n]))
        others = {"t": slice(frames.start, frames.stop, frames.step), "c": slice(None)}
        parts = []
        for pick in map(iter, picks):
            every = slice(None, None, stride)
            index = tuple(next(pick) if a == "n" else others.get(a, every) for a in self.axes)
            part = self.array[index]
            if np.iscomplexobj(part):
                raise BadInput(f"{self.name} holds complex numbers, not real ones")
            kept = list(zip(part.shape, self.axes, strict=True))
            shape = [math.prod(n for n, a in kept if a == axis) for axis in "ntc" + SPACE[:dims]]
            parts.append(part.transpose(order).reshape(shape))
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """How the authors of a layout use it."""

    test_first: bool = False
    """The test samples are the first tenth, not the last."""
    time_stride: int = 1
    input_frames: int | None = None
    repeats_files: bool = False


@dataclass(frozen=True, kw_only=True)
class Recording:
    layout: str
    fields: Sequence[Variable]
    constants: Sequence[Variable] = ()
    times: Array | None = None
    coordinates: Sequence[Array] = ()
    periodic: bool = False
    homogeneous: bool = False
    masked: bool = False
    source: str = ""
    """Given only by a file that says how it was made."""
    conventions: Conventions = Conventions()
    parameters: Mapping[str, Any] = field(default_factory=dict)
    remarks: Sequence[str] = ()

    @property
    def variables(self) -> list[Variable]:
        return [*self.fields, *self.constants]

    @cached_property
    def samples(self) -> int:
        return self._length("n")

    @cached_property
    def grid(self) -> tuple[int, ...]:
        dims = max(SPACE.find(axis) + 1 for variable in self.variables for axis in variable.axes)
        return tuple(map(self._length, SPACE[:dims]))

    def describe(self, name: str) -> Metadata:
        frames = self._length("t")
        # PDEBench stores one time more than it has frames.
        times = np.arange(frames) if self.times is None else whole(self.times).ravel()[:frames]
        axes = [whole(axis).ravel() for axis in self.coordinates]
        if len(times) < frames:
            raise BadInput(f"has {frames} frames but only {len(times)} times")
        if axes and tuple(map(len, axes)) != self.grid:
            raise BadInput(f"has the grid {self.grid} but coordinates for {tuple(map(len, axes))}")
        return Metadata(
            name=name,
            source=self.source or f"file {name} ({self.layout})",
            channels=tuple(name for part in self.fields for name in part.channels),
            constant_channels=tuple(name for part in self.constants for name in part.channels),
            times=times.astype(float),
            coordinates=tuple(axis.astype(float) for axis in axes) or unit_axes(self.grid),
            periodic=self.periodic,
            homogeneous=self.homogeneous,
            masked=self.masked,
        )

    def read(self, samples: range, frames: range, stride: int = 1) -> Block:
        grid = [math.ceil(points / stride) for points in self.grid]

        def gather(variables: Sequence[Variable], times: range) -> np.ndarray:
            channels, start = sum(variable.length("c") for variable in variables), 0
            values = np.empty((len(samples), len(times), channels, *grid), np.float32)
            for variable in variables:
                place = slice(start, start := start + variable.length("c"))
                with np.errstate(over="ignore"):
                    values[:, :, place] = variable.read(samples, times, stride, len(grid))
                if not (finite := np.isfinite(values[:, :, place])).all():
                    sample, frame = np.unravel_index(finite.argmin(), finite.shape)[:2]
                    raise BadInput(
                        f"sample {samples[sample]} of {variable.name} has NaN, infinity or a value "
                        f"beyond float32 (frame {times[frame]}; both count from 0)"
                    )
            return values

        return Block(gather(self.fields, frames), gather(self.constants, range(1))[:, 0])

    def _length(self, axis: str) -> int:
        lengths = {v.name: v.length(axis) for v in self.variables if axis in v.axes}
        if axis in SPACE:
            # A field that is constant along an axis may be stored one point wide.
            lengths = {name: length for name, length in lengths.items() if length > 1}
        if len(set(lengths.values())) > 1:
            what = {"n": "samples", "t": "frames"}.get(axis, f"points along {axis}")
            found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise BadInput(f"its arrays differ in their {what}: {found}")
        return max(lengths.values(), default=1)


def plain_values(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Return those HDF5 attributes that are single numbers."""
    values = {name: np.asarray(value) for name, value in attributes.items()}
    return {name: v.item() for name, v in values.items() if v.size == 1 and v.dtype.kind in "biuf"}


def texts(attribute: Any) -> list[str]:
    """An HDF5 attribute may hold one string or several, as text or as bytes."""
    items = np.ravel(attribute).tolist()
    return [item.decode() if isinstance(item, bytes) else str(item) for item in items]
