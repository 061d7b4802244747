"""The convolutional neural operator (Raonic et al., 2023)."""

from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import nn

from bench.models.layers.antialiased import AntialiasedActivation
from bench.models.layers.convolution import from_image
from bench.models.layers.pointwise import Frames, Hidden
from bench.models.layers.stencil import BatchNorm, Stencil
from bench.models.problem import Problem, UnsupportedGrid
from bench.models.sizes import Depth, Level

LIFTING_WIDTH = 64


class CNO(nn.Module):
    """A U-Net that changes grid only inside its antialiased activations."""

    def __init__(
        self,
        problem: Problem,
        width: Annotated[int, Field(ge=2, le=4096)] = 16,
        levels: Level = 4,
        skip_blocks: Depth = 4,
        neck_blocks: Depth = 4,
        batch_norm: bool = False,
        invariant_blocks: bool = False,
        wrap: bool = False,
    ) -> None:
        super().__init__()
        if 2**levels > min(problem.grid):
            most = min(problem.grid).bit_length() - 1
            raise UnsupportedGrid(f"levels should be at most {most}", levels=most)
        self.shape = (problem.output_frames, problem.output_channels)
        make = _Blocks(problem, batch_norm, wrap and problem.periodic)
        widths = [width * 2**level // 2 for level in range(levels + 1)]
        self.lifting = make.two_layers(problem.input_frames * problem.input_channels, widths[0])
        self.skips, self.down, self.up = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for level, channels in enumerate(widths):
            blocks = neck_blocks if level == levels else skip_blocks
            residuals = [_Residual(make, channels, level) for _ in range(blocks)]
            self.skips.append(nn.Sequential(*residuals, make.basic(channels, channels, level)))
            if level:
                joined = channels if level == levels else 2 * channels
                invariant = [make.basic(joined, joined, level)] if invariant_blocks else []
                self.down.append(make.basic(widths[level - 1], channels, level))
                self.up.append(
                    nn.Sequential(*invariant, make.basic(joined, widths[level - 1], level - 1))
                )
        self.projection = make.two_layers(2 * widths[0], self.shape[0] * self.shape[1])

    def forward(self, history: Frames) -> Frames:
        field = self._level(0, self.lifting(from_image(history.flatten(1, 2))))
        frames: Frames = self.projection(field).movedim((-2, -1), (0, 1)).unflatten(1, self.shape)
        return frames

    def _level(self, level: int, field: Hidden) -> Hidden:
        skipped: Hidden = self.skips[level](field)
        if level == len(self.down):
            return skipped
        coarse = self._level(level + 1, self.down[level](field))
        return torch.cat([self.up[level](coarse), skipped], dim=-1)


@dataclass(frozen=True)
class _Blocks:
    problem: Problem
    batch_norm: bool
    wrap: bool

    def convolve(self, inputs: int, outputs: int, *, norm: bool = True) -> nn.Sequential:
        norm &= self.batch_norm
        stencil = Stencil(self.problem.dims, inputs, outputs, wrap=self.wrap, bias=not norm)
        return nn.Sequential(stencil, BatchNorm(outputs)) if norm else nn.Sequential(stencil)

    def basic(self, inputs: int, outputs: int, level: int, *, norm: bool = True) -> nn.Sequential:
        """A convolution, then the activation, which ends on the grid of `level`."""
        grid = tuple(points >> level for points in self.problem.grid)
        activation = AntialiasedActivation(grid, periodic=self.wrap)
        return self.convolve(inputs, outputs, norm=norm).append(activation)

    def two_layers(self, inputs: int, outputs: int) -> nn.Sequential:
        first = self.basic(inputs, LIFTING_WIDTH, 0, norm=False)
        return first + self.convolve(LIFTING_WIDTH, outputs, norm=False)


class _Residual(nn.Module):
    def __init__(self, make: _Blocks, width: int, level: int) -> None:
        super().__init__()
        self.branch = make.basic(width, width, level) + make.convolve(width, width)

    def forward(self, field: Hidden) -> Hidden:
        result: Hidden = field + self.branch(field)
        return result
