"""Forecasts that need no training. A learned model has to beat these to be worth its cost."""

import torch
from einops import rearrange
from torch import Tensor, nn

from bench.models.layers.pointwise import Frames
from bench.models.problem import Problem

POINTS_AT_ONCE = 2**14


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
        inputs, points = history[0].flatten(0, 1).shape[0], history[:, 0, 0].numel()
        count = max(1, POINTS_AT_ONCE * len(history) // points)
        # The triangle of a QR factorisation stands for all the points so far.
        triangle: list[Tensor] = []
        for pair in zip(history.split(count), future.split(count), strict=True):
            rows = torch.cat([rearrange(part, "b t c ... -> (b ...) (t c)") for part in pair], 1)
            triangle = [torch.linalg.qr(torch.cat([*triangle, rows.cpu().double()]), mode="r").R]
        past, ahead = triangle[0].tensor_split([inputs], dim=1)
        negligible = torch.finfo(torch.float64).eps * points
        solution: Tensor = torch.linalg.lstsq(past, ahead, negligible, driver="gelsd").solution
        with torch.no_grad():
            self.weights.copy_(solution.reshape_as(self.weights))

    def forward(self, history: Frames) -> Frames:
        return torch.einsum("btc...,tcud->bud...", history.double(), self.weights).to(history.dtype)


class Mean(nn.Module):
    """The mean training target, whatever the input. On another grid it is interpolated."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        shape = (problem.output_frames, problem.output_channels, *problem.grid)
        self.mean = nn.Parameter(torch.zeros(shape))

    def fit(self, history: Frames, future: Frames) -> None:
        with torch.no_grad():
            self.mean.copy_(future.mean(0))

    def forward(self, history: Frames) -> Frames:
        mean: Tensor = self.mean
        for axis, points in enumerate(history.shape[3:], start=2):
            count = mean.shape[axis]
            # Point i of n lies at i / n.
            places = torch.arange(points, device=mean.device) * count / points
            before = places.long()
            after = (before + 1).clamp_max(count - 1)
            share = (places - before).view(-1, *[1] * (mean.ndim - axis - 1))
            mean = mean.index_select(axis, before).lerp(mean.index_select(axis, after), share)
        return mean.expand(len(history), *mean.shape)
