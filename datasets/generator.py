"""What all generated data share: random streams, batches and a description."""

import zlib
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from bench.datasets.dataset import Block, Dataset, Metadata, Split, unit_axes

Streams = Sequence[np.random.Generator]

# Whole batches are always solved, so not even rounding depends on how many samples are asked for.
BATCH = 10


class Generator(ABC):
    """Makes any sample of a data set, on any grid, from that sample's own random stream."""

    dims: int
    out_of_distribution: "Generator | None" = None

    @abstractmethod
    def traits(self, frames: int) -> dict[str, Any]:
        """Return the metadata that are particular to the problem."""

    @abstractmethod
    def solve(self, streams: Streams, frames: int, points: int) -> Block: ...

    def describe(self, name: str, *, split: Split, frames: int, points: int, seed: int) -> Metadata:
        return Metadata(
            name=name,
            source=f"regenerated: {self._maker(split)!r}, {split} split, seed {seed}",
            coordinates=unit_axes([points] * self.dims),
            **self.traits(frames),
        )

    def blocks(
        self,
        name: str,
        *,
        split: Split,
        samples: int,
        frames: int,
        points: int,
        seed: int,
        threads: int = 1,
    ) -> Iterator[Block]:
        stream, batch = zlib.crc32(f"{name}/{split}".encode()), self.batch

        def block(start: int) -> Block:
            streams = [np.random.default_rng([seed, stream, start + i]) for i in range(batch)]
            fields, constants = self._maker(split).solve(streams, frames, points)
            if not np.isfinite(fields).all():
                raise ArithmeticError(f"{name} blew up; raise its steps_per_frame or solver_points")
            return Block(fields[: samples - start], constants[: samples - start])

        starts = range(0, samples, batch)
        return map(block, starts) if threads == 1 else _ahead(block, starts, threads)

    def generate(self, name: str, *, samples: int, **choice: Any) -> Dataset:
        """`choice` is the split, frames, points and seed."""
        blocks = self.blocks(name, samples=samples, **choice)
        return self.describe(name, **choice).gather(blocks, samples)

    @property
    def batch(self) -> int:
        return BATCH * (5 if self.dims == 1 else 1)

    def _maker(self, split: Split) -> "Generator":
        if split != "ood":
            return self
        assert self.out_of_distribution
        return self.out_of_distribution


def _ahead(solve: Callable[[int], Block], starts: range, threads: int) -> Iterator[Block]:
    """Solve in order, no further ahead of the reader than keeps the threads busy."""
    pending: deque[Future[Block]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for start in starts:
            pending.append(pool.submit(solve, start))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
