"""A model made to forecast in physical units. Normalisation and rollout happen here alone."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from bench.architecture import build_model, takes
from bench.methods import PROMPT_SAMPLES
from bench.metrics import Trajectories
from bench.models.problem import Problem, UnsupportedGrid
from bench.plan.jobs import ModelSpec, Task
from bench.registry import MODELS
from bench.training.low_rank import LowRank
from bench.training.samples import Samples
from bench.training.scaling import Scaling


def sample_shape(problem: Problem) -> tuple[int, ...]:
    """Return the shape of a sample that is just long enough for one model call."""
    frames = 1 if problem.steady else problem.input_frames + problem.output_frames
    return frames, problem.channels, *problem.grid


class Prompt(nn.Module):
    """A task's first training samples, for a model that is shown solved examples."""

    examples: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.register_buffer("examples", torch.zeros(PROMPT_SAMPLES, *sample_shape(problem)))


class Predictor(nn.Module):
    """Maps input frames to a forecast, both (batch, time, channel, *space).

    Constant fields follow the other input channels. A steady problem is given only those.
    """

    def __init__(self, model: ModelSpec, task: Task, rank: int = 0) -> None:
        super().__init__()
        self.task, self.problem = task, task.problem
        self.model = build_model(model.name, task.problem, model.architecture)
        self.scaling = Scaling(task.problem)
        self.label = task.label if takes(self.model, "task") else None
        self.prompt = Prompt(task.problem) if takes(self.model, "examples") else None
        self.low_rank = LowRank(self.model, rank) if rank else None
        self.predicts_change = model.predicts_change
        self.any_resolution = MODELS[model.name].any_resolution
        # A prompt is shuffled on the host, which a graph would do only once.
        self.static = MODELS[model.name].static and self.prompt is None

    def forward(self, history: Trajectories, frames: int | None = None) -> Trajectories:
        history, problem = torch.as_tensor(history, dtype=self.scaling.mean.dtype), self.problem
        frames = self.task.horizon if frames is None else frames
        expected = (problem.input_frames, problem.input_channels)
        if history.shape[1:3] != expected or history.ndim != 3 + problem.dims:
            wanted = ", ".join(map(str, ("batch", *expected, *problem.grid)))
            raise ValueError(f"the history is shaped {tuple(history.shape)}, not ({wanted})")
        if history.shape[3:] != problem.grid and not self.any_resolution:
            raise UnsupportedGrid(f"this model works only on its own grid, {problem.grid}")
        if problem.steady and frames > 1:
            raise ValueError("a steady problem has one frame")
        calls = [self._call(history)]
        while len(calls) * problem.output_frames < frames:
            constants = history[:, -1:, problem.output_channels :]
            newest = torch.cat(
                [calls[-1], constants.repeat_interleave(problem.output_frames, 1)], 2
            )
            history = torch.cat([history, newest], dim=1)[:, -problem.input_frames :]
            calls.append(self._call(history))
        return torch.cat(calls, dim=1)[:, :frames]

    def split(self, samples: Trajectories) -> tuple[Trajectories, Trajectories]:
        """Return what the model is given, and what it has to predict."""
        given, scaling = self.problem.input_frames, self.scaling
        start = 0 if self.problem.steady else given
        return samples[:, :given, scaling.inputs], samples[:, start:, scaling.outputs]

    def fit(self, samples: Trajectories) -> None:
        """Call the model's own `fit`, if it has one, on the normalised samples."""
        fit: Any = getattr(self.model, "fit", None)
        if fit:
            fit(*self._normalised_pair(samples))

    def choose_examples(self, samples: Samples) -> None:
        if self.prompt:
            examples = self.prompt.examples
            examples.copy_(
                samples[torch.arange(len(examples)) % len(samples)][:, : examples.shape[1]]
            )

    def extras(self, history: Trajectories) -> dict[str, Any]:
        """Return the optional arguments that the model's `forward` asks for."""
        extras: dict[str, Any] = {}
        if self.label is not None:
            extras["task"] = torch.full((len(history),), self.label, device=history.device)
        if self.prompt:
            examples = self.prompt.examples
            examples = examples[torch.randperm(len(examples))] if self.training else examples
            extras["examples"] = self._normalised_pair(examples)
        return extras

    def _normalised_pair(self, samples: Trajectories) -> tuple[Trajectories, Trajectories]:
        history, target = self.split(samples)
        return self.scaling.normalise(history), self.scaling.normalise_forecast(target)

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
            forecast = torch.addcmul(history[:, -1:, scaling.outputs], output, scaling.change)
        else:
            forecast = scaling.restore(output)
        return forecast * history[:, -1:, -1:] if self.task.masked else forecast
