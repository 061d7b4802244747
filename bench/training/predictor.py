"""A model made to forecast in physical units. Normalisation and rollout live here alone."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from bench.architecture import build_model, takes
from bench.methods import PROMPT_SAMPLES
from bench.metrics import Trajectories
from bench.models.problem import Problem
from bench.plan.jobs import ModelSpec, Task
from bench.registry import MODELS
from bench.training.low_rank import LowRank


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


class Prompt(nn.Module):
    """A task's first training samples, for a model that is shown solved examples."""

    examples: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        frames = problem.input_frames + problem.output_frames
        shape = (PROMPT_SAMPLES, frames, problem.input_channels, *problem.grid)
        self.register_buffer("examples", torch.zeros(shape))


class Predictor(nn.Module):
    """Maps input frames to the next `frames` frames, both (batch, time, channel, *space)."""

    def __init__(self, model: ModelSpec, task: Task, frames: int, rank: int = 0) -> None:
        super().__init__()
        self.problem, self.frames = task.problem, frames
        self.model = build_model(model.name, task.problem, model.architecture)
        self.scaling = Scaling(task.problem)
        self.label = task.label if takes(self.model, "task") else None
        self.prompt = Prompt(task.problem) if takes(self.model, "examples") else None
        self.low_rank = LowRank(self.model, rank) if rank else None
        self.predicts_change = model.predicts_change
        self.any_resolution = MODELS[model.name].any_resolution

    def forward(self, history: Trajectories, frames: int | None = None) -> Trajectories:
        history = torch.as_tensor(history, dtype=self.scaling.mean.dtype)
        frames = self.frames if frames is None else frames
        expected = (self.problem.input_frames, self.problem.input_channels)
        if history.shape[1:3] != expected or history.ndim != 3 + self.problem.dims:
            wanted = ", ".join(map(str, ("batch", *expected, *self.problem.grid)))
            raise ValueError(f"the history is shaped {tuple(history.shape)}, not ({wanted})")
        if history.shape[3:] != self.problem.grid and not self.any_resolution:
            raise ValueError(f"this model works only on its own grid, {self.problem.grid}")
        calls = [self._call(history)]
        while len(calls) * self.problem.output_frames < frames:
            history = torch.cat([history, calls[-1]], dim=1)[:, -self.problem.input_frames :]
            calls.append(self._call(history))
        return torch.cat(calls, dim=1)[:, :frames]

    def split(self, trajectories: Trajectories) -> tuple[Trajectories, Trajectories]:
        """Return the frames that the model is given, and those that it has to predict."""
        start = self.problem.input_frames
        return trajectories[:, :start], trajectories[:, start:]

    def fit(self, fields: Trajectories) -> None:
        """Call the model's own `fit`, if it has one, on the normalised samples."""
        fit: Any = getattr(self.model, "fit", None)
        if fit:
            fit(*self.split(self.scaling.normalise(fields)))

    def choose_examples(self, fields: Trajectories) -> None:
        if self.prompt:
            examples = self.prompt.examples
            examples.copy_(fields[torch.arange(len(examples)) % len(fields), : examples.shape[1]])

    def extras(self, history: Trajectories) -> dict[str, Any]:
        """Return the optional arguments that the model's `forward` asks for."""
        extras: dict[str, Any] = {}
        if self.label is not None:
            extras["task"] = torch.full((len(history),), self.label, device=history.device)
        if self.prompt:
            examples = self.prompt.examples
            examples = examples[torch.randperm(len(examples))] if self.training else examples
            extras["examples"] = self.split(self.scaling.normalise(examples))
        return extras

    def _call(self, history: Trajectories) -> Trajectories:
        batch, scaling, extras = len(history), self.scaling, self.extras(history)
        if self.low_rank:
            changed = self.low_rank(self.model)
            output = functional_call(self.model, changed, scaling.normalise(history), extras)
        else:
            output = self.model(scaling.normalise(history), **extras)
        # A wrong shape could broadcast against the target and give a plausible error.
        problem = self.problem
        shape = (batch, problem.output_frames, problem.output_channels, *history.shape[3:])
        if output.shape != shape:
            raise ValueError(f"the model returned the shape {tuple(output.shape)}, not {shape}")
        if self.predicts_change:
            return torch.addcmul(history[:, -1:], output, scaling.change)
        return torch.addcmul(scaling.mean, output, scaling.deviation)
