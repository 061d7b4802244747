"""Forecasts that need no training. A learned model has to beat these to be worth its cost."""

import torch
from einops import rearrange
from torch import Tensor, nn

from bench.models.layers.pointwise import Frames
from bench.models.problem import Problem


class Persistence(nn.Module):
    """Repeat the last frame."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.problem = problem

    def forward(self, history: Frames) -> Frames:
        last = history[:, -1:, : self.problem.output_channels]
        return last.repeat_interleave(self.problem.output_frames, dim=1)


class Extrapolation(nn.Module):
    """Follow the straight line through the last two frames."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.problem = problem

    def forward(self, history: Frames) -> Frames:
        fields = history[:, -2:, : self.problem.output_channels]
        # With a single input frame the slope is zero.
        last, slope = fields[:, -1], fields[:, -1] - fields[:, 0]
        ahead = range(1, self.problem.output_frames + 1)
        return torch.stack([last + frame * slope for frame in ahead], dim=1)


class Linear(nn.Module):
    """One least-squares map, shared by all points, from a point's past frames to its future."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        inputs = (problem.input_frames, problem.input_channels)
        outputs = (problem.output_frames, problem.output_channels)
        # Consecutive frames are nearly equal, so the weights are large and cancel: keep float64.
        self.weights = nn.Parameter(torch.zeros(*inputs, *outputs, dtype=torch.float64))

    def fit(self, history: Frames, future: Frames) -> None:
        past, ahead = (
            rearrange(frames, "batch frame channel ... -> (batch ...) (frame channel)").cpu()
            for frames in (history, future)
        )
        solution: Tensor = torch.linalg.lstsq(
            past.double(), ahead.double(), driver="gelsd"
        ).solution
        with torch.no_grad():
            self.weights.copy_(solution.reshape_as(self.weights))

    def forward(self, history: Frames) -> Frames:
        return torch.einsum("btc...,tcud->bud...", history.double(), self.weights).to(history.dtype)
