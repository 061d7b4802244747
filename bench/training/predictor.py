"""A model made to forecast in physical units. Normalisation and rollout live here alone."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from bench.architecture import build_model, takes_label
from bench.metrics import Trajectories
from bench.models.problem import Problem
from bench.plan.jobs import ModelSpec, Task


class Scaling(nn.Module):
    """Each channel's mean and deviation, and the size of its change up to each predicted frame."""

    mean: Tensor
    deviation: Tensor
    change: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.problem = problem
        per_channel = (problem.input_channels, *[1] * problem.dims)
        self.register_buffer("mean", torch.zeros(per_channel))
        self.register_buffer("deviation", torch.ones(per_channel))
        self.register_buffer("change", torch.ones(problem.output_frames, *per_channel))

    def fit(self, training_sets: Sequence[Trajectories]) -> None:
        fields = torch.cat(list(training_sets))
        space = tuple(range(3, fields.ndim))
        deviation, mean = torch.std_mean(fields, dim=(0, 1, *space), correction=0)
        self.mean.copy_(mean.view_as(self.mean))
        self.deviation.copy_(deviation.where(deviation > 0, 1).view_as(self.deviation))
        start = self.problem.input_frames
        change = fields[:, start : start + len(self.change)] - fields[:, start - 1 : start]
        self.change.copy_(change.square().mean(dim=(0, *space)).sqrt().view_as(self.change))

    def normalise(self, fields: Trajectories) -> Trajectories:
        return (fields - self.mean) / self.deviation


class Predictor(nn.Module):
    """Maps input frames to the next `frames` frames, both (batch, time, channel, *space)."""

    def __init__(self, model: ModelSpec, task: Task, frames: int) -> None:
        super().__init__()
        self.problem, self.frames = task.problem, frames
        self.model = build_model(model.name, task.problem, model.architecture)
        self.scaling = Scaling(task.problem)
        self.label = task.label if takes_label(self.model) else None
        self.predicts_change = model.predicts_change

    def forward(self, history: Trajectories, frames: int | None = None) -> Trajectories:
        frames = self.frames if frames is None else frames
        expected = (self.problem.input_frames, self.problem.input_channels)
        if history.shape[1:3] != expected or history.ndim != 3 + self.problem.dims:
            wanted = ", ".join(map(str, ("batch", *expected, *self.problem.grid)))
            raise ValueError(f"the history is shaped {tuple(history.shape)}, not ({wanted})")
        calls = [self._call(history)]
        while len(calls) * self.problem.output_frames < frames:
            history = torch.cat([history, calls[-1]], dim=1)[:, -self.problem.input_frames :]
            calls.append(self._call(history))
        return torch.cat(calls, dim=1)[:, :frames]

    def split(self, trajectories: Trajectories) -> tuple[Trajectories, Trajectories]:
        """Return the frames that the model is given, and those that it has to predict."""
        start = self.problem.input_frames
        return trajectories[:, :start], trajectories[:, start:]

    def _call(self, history: Trajectories) -> Trajectories:
        batch, scaling, labels = len(history), self.scaling, {}
        if self.label is not None:
            labels["task"] = torch.full((batch,), self.label, device=history.device)
        output = self.model(scaling.normalise(history), **labels)
        # A wrong shape could broadcast against the target and give a plausible error.
        problem = self.problem
        shape = (batch, problem.output_frames, problem.output_channels, *history.shape[3:])
        if output.shape != shape:
            raise ValueError(f"the model returned the shape {tuple(output.shape)}, not {shape}")
        if self.predicts_change:
            return torch.addcmul(history[:, -1:], output, scaling.change)
        return torch.addcmul(scaling.mean, output, scaling.deviation)
