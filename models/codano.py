"""A codomain attention operator, after CoDA-NO (Rahman et al., 2024)."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from bench.models.layers.fourier_block import FourierBlock
from bench.models.layers.pointwise import Frames, Hidden, Lifting, Projection
from bench.models.problem import Problem
from bench.models.sizes import Depth, Gain, Width


class CodaNO(nn.Module):
    """Each variable becomes a few tokens, each a function with `width` channels.

    All weights are shared by the variables, so a trained model takes any number of them, up to the
    `variables` for which it has an encoding. One not seen in training has the encoding zero.
    """

    def __init__(
        self,
        problem: Problem,
        width: Width = 192,
        blocks: Depth = 4,
        modes: Width = 64,
        tokens_per_variable: Depth = 2,
        variables: Width = 16,
        projection_width: Width = 64,
        coordinates: bool = True,
        spectral_gain: Gain = 0,
    ) -> None:
        super().__init__()
        if (needed := max(problem.input_channels, problem.output_channels)) > variables:
            raise ValueError(f"variables should be at least {needed}")
        self.width, self.constants = width, needed - problem.output_channels
        # Each output is read from an input, so a steady problem may need blank ones.
        self.blanks = needed - problem.input_channels
        one_variable = replace(problem, input_channels=1, output_channels=1)
        channels = tokens_per_variable * width
        fourier = partial(FourierBlock, problem.grid, width=width, modes=modes, gain=spectral_gain)
        self.lifting = VariableLifting(one_variable, channels, variables, coordinates=coordinates)
        self.blocks = nn.ModuleList(CodomainAttention(fourier) for _ in range(blocks))
        self.projection = Projection(one_variable, channels, projection_width, nn.GELU())

    def forward(self, history: Frames) -> Frames:
        if self.blanks:
            blank = torch.zeros_like(history[:, :, :1])
            history = torch.cat([history, *[blank] * self.blanks], dim=2)
        batch, _, variables, *grid = history.shape
        tokens = self.lifting(history).view(*grid, batch, -1, self.width)
        for block in self.blocks:
            tokens = block(tokens)
        frames: Tensor = self.projection(tokens.view(*grid, batch * variables, -1))
        frames = frames[:, :, 0].unflatten(0, (batch, variables)).transpose(1, 2)
        return frames[:, :, : variables - self.constants]


class VariableLifting(Lifting):
    def __init__(self, problem: Problem, width: int, variables: int, *, coordinates: bool) -> None:
        super().__init__(problem, width, coordinates=coordinates)
        self.encodings = nn.Parameter(torch.zeros(variables, width))

    def forward(self, history: Frames) -> Hidden:
        batch, _, variables, *_ = history.shape
        lifted = super().forward(history.transpose(1, 2).flatten(0, 1)[:, :, None])
        return lifted + self.encodings[:variables].repeat(batch, 1)


class CodomainAttention(nn.Module):
    """Attention between whole functions, on tokens shaped (*space, batch, token, width)."""

    def __init__(self, fourier: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.queries, self.keys, self.values = fourier(), fourier(), fourier()
        self.mix = nn.Sequential(fourier(), nn.GELU(), fourier())

    def forward(self, tokens: Tensor) -> Tensor:
        *grid, batch, count, width = tokens.shape
        functions, points = tokens.flatten(-3, -2), math.prod(grid)
        # Only the similarities are normalised: the values must keep their amplitude.
        flat = functions.view(points, -1)
        centred = flat - flat.mean(0)
        normalised = (centred * centred.square().mean(0).add(1e-5).rsqrt()).view_as(functions)
        queries, keys, values = (
            result.view(points, batch, count, width).permute(1, 2, 0, 3).flatten(2)
            for result in (self.queries(normalised), self.keys(normalised), self.values(functions))
        )
        # A mean over the points is an integral, the same on every grid.
        weights = (queries @ keys.mT / (points * math.sqrt(width))).softmax(-1)
        attended = (weights @ values).view(-1, points, width).transpose(0, 1)
        functions = functions + attended.reshape(functions.shape)
        result: Tensor = functions + self.mix(functions)
        return result.view_as(tokens)
