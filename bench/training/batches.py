"""The order in which training sees its samples."""

from collections.abc import Iterator, Mapping

import torch

from bench.metrics import Trajectories
from bench.training.samples import Samples


def endless_batches(
    samples: Samples, *, batch_size: int, shift: bool, seed: int
) -> Iterator[Trajectories]:
    """Shuffle anew for each epoch. `shift` rolls each sample to a random place."""
    generator = torch.Generator().manual_seed(seed)
    while True:
        order = torch.randperm(len(samples), generator=generator)
        for indices in order.split(batch_size):
            batch = samples[indices]
            yield _rolled(batch, generator) if shift else batch


def interleave(steps: Mapping[str, int]) -> list[str]:
    """Return the task of each step, with every task's steps spread evenly over the training."""
    moments = [((step + 0.5) / n, task) for task, n in steps.items() for step in range(n)]
    return [task for _, task in sorted(moments, key=lambda moment: moment[0])]


def _rolled(batch: Trajectories, generator: torch.Generator) -> Trajectories:
    for axis in range(3, batch.ndim):
        points = batch.shape[axis]
        offsets = torch.randint(points, (len(batch), 1), generator=generator)
        shape = [len(batch)] + [points if other == axis else 1 for other in range(1, batch.ndim)]
        sources = ((torch.arange(points) + offsets) % points).to(batch.device)
        batch = batch.gather(axis, sources.view(shape).expand_as(batch))
    return batch
