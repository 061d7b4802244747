"""Arrays that stay in their file until a part of them is asked for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, Protocol

import numpy as np
from numpy.lib import format as npy

from bench.datasets.capacity import require_memory
from bench.datasets.errors import BadInput

Index = tuple[slice, ...]


class Array(Protocol):
    """It is indexed with one slice for each axis."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, index: Index, /) -> np.ndarray: ...


def whole(array: Array) -> np.ndarray:
    return np.asarray(array[(slice(None),) * len(array.shape)])


class Reversed:
    """An array stored in column-major order, as MATLAB and Fortran see it."""

    def __init__(self, stored: Array) -> None:
        self.stored, self.shape, self.dtype = stored, stored.shape[::-1], stored.dtype

    def __getitem__(self, index: Index) -> np.ndarray:
        return self.stored[index[::-1]].T


class Stacked:
    """Arrays of one shape, along a new first axis. Only those that are read are opened."""

    def __init__(self, part: Callable[[int], Array], count: int) -> None:
        self.part, self.shape, self.dtype = part, (count, *part(0).shape), part(0).dtype

    @classmethod
    def of(cls, parts: Sequence[Array]) -> "Stacked":
        return cls(parts.__getitem__, len(parts))

    def __getitem__(self, index: Index) -> np.ndarray:
        return np.stack([self._checked(n)[index[1:]] for n in range(self.shape[0])[index[0]]])

    def _checked(self, number: int) -> Array:
        part = self.part(number)
        if part.shape != self.shape[1:]:
            raise BadInput(
                f"sample {number} is shaped {part.shape}, and the first {self.shape[1:]}"
            )
        return part


@dataclass
class Deferred:
    """An array that its format can only give whole."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], np.ndarray]

    @cached_property
    def values(self) -> np.ndarray:
        needed = 2 * self.dtype.itemsize * math.prod(self.shape)
        require_memory(needed, f"{self.name}, which cannot be read in part,", "save it with -v7.3")
        return self.load()

    def __getitem__(self, index: Index) -> np.ndarray:
        return self.values[index]


class NpyRows:
    """A `.npy` file or archive member, read one row of its first axis at a time."""

    def __init__(self, file: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.file, self.shape, self.dtype, self.start = file, shape, dtype, file.tell()

    def __getitem__(self, index: Index) -> np.ndarray:
        row_bytes = self.dtype.itemsize * math.prod(self.shape[1:])
        rows = []
        for number in range(self.shape[0])[index[0]]:
            self.file.seek(self.start + number * row_bytes)
            row = np.frombuffer(self.file.read(row_bytes), self.dtype).reshape(self.shape[1:])
            rows.append(row[index[1:]].copy())
        return np.stack(rows)


def read_npy(file: IO[bytes], size: int) -> Array:
    first = npy.read_magic(file) == (1, 0)
    shape, by_column, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise BadInput("holds pickled objects, which could run code; save arrays of numbers")
    if (expected := file.tell() + dtype.itemsize * math.prod(shape)) > size:
        raise BadInput(f"is truncated: it has {size:,} of {expected:,} bytes")
    return Reversed(NpyRows(file, shape[::-1], dtype)) if by_column else NpyRows(file, shape, dtype)
