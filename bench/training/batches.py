"""The order in which training sees its samples."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import torch
from torch import Tensor

from bench.metrics import Trajectories
from bench.training.samples import Samples

Draw = Callable[[], Trajectories]
"""A batch that is chosen but not yet read, so that a resumed training passes over it at no cost."""


def endless_draws(samples: Samples, *, batch_size: int, shift: bool, seed: int) -> Iterator[Draw]:
    """Shuffle anew for each epoch. `shift` rolls each sample to a random place."""
    generator = torch.Generator().manual_seed(seed)
    grid = samples[:1].shape[3:] if shift else ()
    while True:
        for indices in torch.randperm(len(samples), generator=generator).split(batch_size):
            offsets = [torch.randint(n, (len(indices), 1), generator=generator) for n in grid]
            yield partial(_rolled, samples, indices, offsets)


def interleave(steps: Mapping[str, int]) -> list[str]:
    """Return the task of each step, with every task's steps spread evenly over the training."""
    moments = [((step + 0.5) / n, task) for task, n in steps.items() for step in range(n)]
    return [task for _, task in sorted(moments, key=lambda moment: moment[0])]


def _rolled(samples: Samples, indices: Tensor, offsets: Sequence[Tensor]) -> Trajectories:
    # Indices on the host would make it wait for the device at every step.
    if isinstance(samples, Tensor):
        indices = indices.to(samples.device, non_blocking=True)
    batch = samples[indices]
    for axis, offset in enumerate(offsets, start=3):
        points = batch.shape[axis]
        shape = [len(batch)] + [points if other == axis else 1 for other in range(1, batch.ndim)]
        sources = ((torch.arange(points) + offset) % points).to(batch.device, non_blocking=True)
        batch = batch.gather(axis, sources.view(shape).expand_as(batch))
    return batch
