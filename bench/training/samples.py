"""A data set as training sees it: in memory if it is small enough, and otherwise left on disk."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Protocol

import torch
from torch import Tensor

from bench.datasets.dataset import BLOCK_BYTES, FLOAT_BYTES, Block
from bench.datasets.readers.recognition import blamed_on, open_recording
from bench.metrics import Trajectories
from bench.settings import DataSpec
from bench.store.data_cache import IN_MEMORY_BYTES, cached


class Samples(Protocol):
    """Indexed by sample. The constant fields follow the other channels, in every frame."""

    def __len__(self) -> int: ...

    def __getitem__(self, which: Tensor | slice, /) -> Trajectories: ...


class Streamed:
    def __init__(self, spec: DataSpec, device: str, files: ExitStack) -> None:
        self.spec, self.device, self.path = spec, device, cached(spec).members[0].location
        # Closed apart, or an error of the model's would pass through it and be blamed on the file.
        files.callback((own := ExitStack()).close)
        self.recording = own.enter_context(open_recording(self.path))

    def __len__(self) -> int:
        return self.spec.samples

    def __getitem__(self, which: Tensor | slice) -> Trajectories:
        if isinstance(which, slice):
            runs = [range(len(self))[which]]
        else:
            runs = [range(number, number + 1) for number in which.tolist()]
        frames = range(self.spec.frames)
        with blamed_on(self.path):
            parts = [_joined(self.recording.read(run, frames)) for run in runs]
        return (parts[0] if len(parts) == 1 else torch.cat(parts)).to(self.device)


def open_samples(spec: DataSpec, device: str, files: ExitStack) -> Samples:
    """`files` closes whatever has to stay open."""
    streamed = Streamed(spec, device, files)
    return streamed[:] if in_memory(streamed) == spec.samples else streamed


def in_memory(samples: Samples) -> int:
    """Return how many of the samples may be held at once."""
    return min(len(samples), max(1, IN_MEMORY_BYTES // _sample_bytes(samples)))


def in_batches(samples: Samples, size: int | None = None) -> Iterator[Trajectories]:
    size = size or max(1, BLOCK_BYTES // _sample_bytes(samples))
    return (samples[start : start + size] for start in range(0, len(samples), size))


def _sample_bytes(samples: Samples) -> int:
    return FLOAT_BYTES * samples[:1].numel()


def _joined(block: Block) -> Trajectories:
    fields, constants = map(torch.from_numpy, block)
    if not constants.numel():
        return fields
    return torch.cat(
        [fields, constants[:, None].expand(-1, fields.shape[1], *constants.shape[1:])], 2
    )
