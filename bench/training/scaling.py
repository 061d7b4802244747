"""The statistics that normalise a task's fields."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from bench.metrics import Trajectories
from bench.models.problem import Problem
from bench.training.samples import Samples, in_batches


class Scaling(nn.Module):
    """Each channel's mean and deviation, and the size of its change up to each predicted frame."""

    mean: Tensor
    deviation: Tensor
    change: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.problem, point = problem, [1] * problem.dims
        self.inputs = slice(problem.channels - problem.input_channels, None)
        self.outputs = slice(problem.output_channels)
        self.register_buffer("mean", torch.zeros(problem.channels, *point))
        self.register_buffer("deviation", torch.ones(problem.channels, *point))
        changes = problem.output_frames, problem.output_channels
        self.register_buffer("change", torch.ones(*changes, *point))

    def fit(self, training_sets: Sequence[Samples]) -> None:
        start, frames = self.problem.input_frames, len(self.change)
        moments, changes = [], []
        for batch in (batch for samples in training_sets for batch in in_batches(samples)):
            fields = batch.flatten(3).double()
            moments.append(torch.stack(torch.var_mean(fields, dim=(1, 3), correction=0)))
            if not self.problem.steady:
                change = fields[:, start : start + frames] - fields[:, start - 1 : start]
                changes.append(change[:, :, self.outputs].square().mean(3))
        within, means = torch.cat(moments, dim=1)
        between, mean = torch.var_mean(means, dim=0, correction=0)
        deviation = (within.mean(0) + between).sqrt()
        self.mean.copy_(mean.view_as(self.mean))
        self.deviation.copy_(deviation.where(deviation > 0, 1).view_as(self.deviation))
        if changes:
            self.change.copy_(torch.cat(changes).mean(0).sqrt().view_as(self.change))

    def normalise(self, history: Trajectories) -> Trajectories:
        return (history - self.mean[self.inputs]) / self.deviation[self.inputs]

    def normalise_forecast(self, forecast: Trajectories) -> Trajectories:
        return (forecast - self.mean[self.outputs]) / self.deviation[self.outputs]

    def restore(self, output: Trajectories) -> Trajectories:
        return torch.addcmul(self.mean[self.outputs], output, self.deviation[self.outputs])

    def balance(self, forecast: Trajectories) -> Trajectories:
        """Give every channel a size of about one, so that its units do not decide its weight."""
        return forecast / torch.hypot(self.mean, self.deviation)[self.outputs]
