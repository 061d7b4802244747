"""Swin-v2 as a U-shaped operator, after scOT (Herde et al., 2024)."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from bench.models.layers.attention import feed_forward
from bench.models.layers.convolution import convolution, crop, pad_to_multiple
from bench.models.layers.patches import MergeCells, SplitCells
from bench.models.layers.pointwise import Frames
from bench.models.layers.product import Linear
from bench.models.layers.swin_block import SwinBlock, WindowAttention
from bench.models.problem import Problem, UnsupportedGrid
from bench.models.sizes import Depth, Level, Width


class SwinV2(nn.Module):
    """The defaults are scOT's size L. Each stage halves the grid and doubles width and heads."""

    def __init__(
        self,
        problem: Problem,
        width: Width = 192,
        stages: Level = 4,
        blocks: Depth = 8,
        heads: Depth = 3,
        window: Width = 16,
        patch: Depth = 4,
        skip_blocks: Depth = 2,
        bias_width: Width = 512,
        wrap: bool = False,
    ) -> None:
        super().__init__()
        self.problem, self.multiple = problem, patch * 2 ** (stages - 1)
        if self.multiple > min(problem.grid):
            smaller = {"stages": stages - 1} if stages > 1 else {"patch": patch // 2}
            needed = f"patch {patch} and {stages} stages need {self.multiple} points"
            raise UnsupportedGrid(needed, **smaller)
        tokens = [math.ceil(n / self.multiple) * 2 ** (stages - 1) for n in problem.grid]
        patches, halves = (patch,) * problem.dims, (2,) * problem.dims

        def stage(level: int) -> nn.Sequential:
            attentions = [
                WindowAttention(
                    tuple(n >> level for n in tokens),
                    width=width << level,
                    heads=heads << level,
                    window=window,
                    shifted=bool(index % 2),
                    wrap=wrap and problem.periodic,
                    bias_width=bias_width,
                )
                for index in range(blocks)
            ]
            return nn.Sequential(
                *(SwinBlock(attention, width << level) for attention in attentions)
            )

        self.lifting = _merge(patches, problem.input_frames * problem.input_channels, width)
        self.encoder, self.decoder = (nn.ModuleList(map(stage, range(stages))) for _ in range(2))
        self.down, self.up, self.skips = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for fine in (width << level for level in range(stages - 1)):
            self.down.append(_merge(halves, fine, 2 * fine))
            unmerge = SplitCells(halves, 2 * fine, fine)
            self.up.append(
                nn.Sequential(unmerge, nn.LayerNorm(fine), Linear(fine, fine, bias=False))
            )
            self.skips.append(
                nn.Sequential(*(_ConvNeXt(problem, fine, wrap) for _ in range(skip_blocks)))
            )
        outputs = problem.output_frames * problem.output_channels
        smooth = convolution(problem, outputs, outputs, 5, wrap=wrap, bias=False)
        self.projection = nn.Sequential(SplitCells(patches, width, outputs), _OnImage(smooth))

    def forward(self, history: Frames) -> Frames:
        problem = self.problem
        image = pad_to_multiple(history.flatten(1, 2), problem, self.multiple)
        field = self.projection(self._level(0, self.lifting(image.movedim(1, -1))))
        frames: Frames = crop(field.movedim(-1, 1), problem.grid).unflatten(
            1, (problem.output_frames, -1)
        )
        return frames

    def _level(self, level: int, field: Tensor) -> Tensor:
        encoded: Tensor = self.encoder[level](field)
        if level < len(self.down):
            coarse = self._level(level + 1, self.down[level](encoded + field))
            encoded = self.up[level](coarse) + self.skips[level](encoded)
        decoded: Tensor = self.decoder[level](encoded)
        return decoded


def _merge(cell: tuple[int, ...], inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(MergeCells(cell, inputs, outputs), nn.LayerNorm(outputs))


class _OnImage(nn.Module):
    def __init__(self, layer: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, field: Tensor) -> Tensor:
        return self.layer(field.movedim(-1, 1)).movedim(1, -1)


class _ConvNeXt(nn.Module):
    def __init__(self, problem: Problem, width: int, wrap: bool) -> None:
        super().__init__()
        depthwise = _OnImage(convolution(problem, width, width, 7, wrap=wrap, groups=width))
        self.branch = nn.Sequential(depthwise, nn.LayerNorm(width), feed_forward(width, 4 * width))
        self.scale = nn.Parameter(torch.full((width,), 1e-6))

    def forward(self, field: Tensor) -> Tensor:
        return torch.addcmul(field, self.scale, self.branch(field))
