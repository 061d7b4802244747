"""Files that together are one data set, and the samples, frames and points chosen from them."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench.datasets.capacity import require_memory
from bench.datasets.dataset import BLOCK_BYTES, Block, Dataset, Metadata
from bench.datasets.errors import BadInput
from bench.datasets.readers.access import file_name, shown
from bench.datasets.readers.plain import Hints
from bench.datasets.readers.recognition import open_recording
from bench.datasets.readers.recording import Conventions, Recording


@dataclass(frozen=True)
class Member:
    """Some samples of one file."""

    location: str
    samples: range
    metadata: Metadata


@dataclass(frozen=True, kw_only=True)
class View:
    """Which part of each sample is read."""

    frames: range
    stride: int = 1
    windows: int = 1
    """How many such runs of frames, end to end, each sample gives."""

    @property
    def runs(self) -> list[range]:
        first, span = self.frames, len(self.frames) * self.frames.step
        starts = (first.start + span * window for window in range(self.windows))
        return [range(start, start + span - first.step + 1, first.step) for start in starts]


@dataclass(frozen=True)
class Collection:
    members: tuple[Member, ...]
    hints: Hints
    conventions: Conventions
    remarks: tuple[str, ...] = ()

    @classmethod
    def open(cls, locations: Sequence[str], hints: Hints = Hints()) -> "Collection":
        members, remarks, seen = [], [], dict[str, str]()
        for location in locations:
            name = file_name(location)
            with open_recording(location, hints) as recording:
                member = Member(location, range(recording.samples), recording.describe(name))
                conventions = recording.conventions
                remarks += [f"{name}: {remark}" for remark in recording.remarks]
                mark = _mark(recording, member) if conventions.repeats_files else location
            if mark in seen:
                remarks.append(f"{name} repeats {seen[mark]}, and is left out.")
                continue
            seen[mark] = name
            members.append(member)
            require_alike(members[0], member, same_grid=True)
        return cls(tuple(members), hints, conventions, tuple(remarks))

    @property
    def samples(self) -> int:
        return sum(len(member.samples) for member in self.members)

    @property
    def frames(self) -> int:
        return min(len(member.metadata.times) for member in self.members)

    @property
    def grid(self) -> tuple[int, ...]:
        return self.members[0].metadata.grid

    @property
    def path(self) -> str:
        """For messages."""
        more = len(self.members) - 1
        return shown(self.members[0].location) + f" and {more} more" * bool(more)

    def part(self, start: int, stop: int) -> "Collection":
        """Return the samples from `start` to `stop`, counted through the files in turn."""
        ranges = []
        for member in self.members:
            ranges.append(member.samples[max(0, start) : max(0, stop)])
            start, stop = start - len(member.samples), stop - len(member.samples)
        return self.keeping(ranges)

    def evenly(self, samples: int) -> "Collection":
        """Return `samples` samples: the first of each file, as equally as the files allow."""
        counts, left = [0] * len(self.members), samples
        shortest_first = sorted(enumerate(self.members), key=lambda pair: len(pair[1].samples))
        for done, (number, member) in enumerate(shortest_first):
            counts[number] = min(len(member.samples), math.ceil(left / (len(counts) - done)))
            left -= counts[number]
        return self.keeping([m.samples[:n] for m, n in zip(self.members, counts, strict=True)])

    def keeping(self, ranges: Sequence[range]) -> "Collection":
        pairs = zip(self.members, ranges, strict=True)
        return replace(self, members=tuple(replace(m, samples=kept) for m, kept in pairs if kept))

    def describe(self, view: View) -> Metadata:
        first, more = self.members[0].metadata, len(self.members) - 1
        if (needed := view.runs[-1][-1] + 1) > self.frames:
            raise BadInput(f"{self.path}: has {self.frames} frames, and {needed} are needed")
        if view.stride >= min(self.grid):
            raise BadInput(f"{self.path}: the stride {view.stride} is too long for {self.grid}")
        # A stride that does not divide the grid leaves a short step across the boundary.
        periodic = first.periodic and not any(points % view.stride for points in self.grid)
        return replace(
            first,
            source=first.source + f" and {more} more" * bool(more),
            times=first.times[view.frames],
            coordinates=tuple(axis[:: view.stride] for axis in first.coordinates),
            periodic=periodic,
            homogeneous=periodic and all(member.metadata.homogeneous for member in self.members),
        )

    def load(self, view: View) -> Dataset:
        return self.describe(view).gather(self.blocks(view), self.samples * view.windows)

    def blocks(self, view: View) -> Iterator[Block]:
        """The windows of a sample follow one another."""
        size = self.describe(view).sample_bytes * view.windows
        # The file may hold float64, and is reordered on its way.
        require_memory(4 * size, f"{self.path}: one sample", "raise the stride")
        count = max(1, BLOCK_BYTES // size)
        for member in self.members:
            with open_recording(member.location, self.hints) as recording:
                for start in range(0, len(member.samples), count):
                    samples = member.samples[start : start + count]
                    runs = [recording.read(samples, run, view.stride) for run in view.runs]
                    yield Block(*map(_interleaved, zip(*runs, strict=True)))


def require_alike(first: Member, other: Member, *, same_grid: bool) -> None:
    def traits(metadata: Metadata) -> dict[str, object]:
        return {
            "channels": metadata.channels,
            "inputs": metadata.constant_channels,
            "grid": metadata.grid if same_grid else f"{len(metadata.grid)}D",
            "periodicity": metadata.periodic,
            "kind": "steady" if metadata.steady else "time-dependent",
        }

    ours, theirs = traits(other.metadata), traits(first.metadata)
    # Within one set, a file for each parameter may have its own time step.
    if not same_grid and not math.isclose(
        *(spacings := [member.metadata.frame_spacing for member in (other, first)]), rel_tol=1e-3
    ):
        ours["frame spacing"], theirs["frame spacing"] = spacings
    for name in ours:
        if ours[name] != theirs[name]:
            raise BadInput(
                f"{shown(other.location)}: differs from {shown(first.location)} in its {name}: "
                f"{ours[name]} against {theirs[name]}"
            )


def _interleaved(windows: Sequence[np.ndarray]) -> np.ndarray:
    first = windows[0]
    if len(windows) == 1:
        return first
    return np.stack(windows, axis=1).reshape(len(first) * len(windows), *first.shape[1:])


def _mark(recording: Recording, member: Member) -> str:
    """Flows that end alike in every sample are the same. Hashing whole files would take hours."""
    last = len(member.metadata.times) - 1
    ends = recording.read(member.samples, range(last, last + 1))
    return hashlib.sha256(b"".join(values.tobytes() for values in ends)).hexdigest()
