"""MPP's axial vision transformer (McCabe et al., 2023)."""

import math
from itertools import pairwise
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from bench.models.layers.axial_block import AxialBlock, FrameNorm
from bench.models.layers.convolution import crop, pad_to_multiple
from bench.models.layers.patches import MergeCells, SplitCells
from bench.models.layers.pointwise import Frames
from bench.models.layers.product import Linear
from bench.models.problem import Problem, UnsupportedGrid
from bench.models.sizes import Depth, Gain, Width

# Width, heads and blocks.
SIZES = {"Ti": (192, 3, 12), "S": (384, 6, 12), "B": (768, 12, 12), "L": (1024, 16, 24)}


class AViT(nn.Module):
    """`width`, `heads` and `blocks` replace those of the published `size`."""

    def __init__(
        self,
        problem: Problem,
        size: Literal["Ti", "S", "B", "L"] = "B",
        width: Annotated[int, Field(ge=4, le=4096)] | None = None,
        heads: Depth | None = None,
        blocks: Depth | None = None,
        strides: Annotated[tuple[Depth, ...], Field(min_length=1)] = (4, 2, 2),
        stem_width: Width | None = None,
        layer_scale: Gain = 1e-6,
        stochastic_depth: Annotated[float, Field(ge=0, lt=1)] = 0.2,
    ) -> None:
        super().__init__()
        width, heads, blocks = (
            own or published
            for own, published in zip((width, heads, blocks), SIZES[size], strict=True)
        )
        self.problem, self.patch = problem, math.prod(strides)
        if min(problem.grid) <= self.patch:
            advice = f"the strides leave one token of {min(problem.grid)} points"
            raise UnsupportedGrid(advice, strides=strides[1:])
        widths = [*[stem_width or width // 4] * len(strides), width]
        stages = [
            ((stride, stride), *pair)
            for stride, pair in zip(strides, pairwise(widths), strict=True)
        ]
        self.lifting = Linear(problem.input_channels, widths[0])
        self.stem, self.head = nn.Sequential(), nn.Sequential()
        for cell, fine, coarse in stages:
            self.stem.extend(
                [MergeCells(cell, fine, coarse), FrameNorm(coarse, centre=False), nn.GELU()]
            )
        del self.stem[-1]
        self.blocks = nn.Sequential(
            *(
                AxialBlock(
                    width,
                    heads=heads,
                    periodic=problem.periodic,
                    layer_scale=layer_scale,
                    drop=stochastic_depth * index / max(1, blocks - 1),
                )
                for index in range(blocks)
            )
        )
        for cell, fine, coarse in reversed(stages[1:]):
            self.head.extend(
                [SplitCells(cell, coarse, fine), FrameNorm(fine, centre=False), nn.GELU()]
            )
        outputs = problem.output_frames * problem.output_channels
        self.projection = SplitCells(stages[0][0], widths[1], outputs)

    def forward(self, history: Frames) -> Frames:
        problem = self.problem
        deviation, mean = torch.std_mean(history.detach(), dim=(1, 3, 4), keepdim=True)
        deviation = deviation + 1e-7
        fields = pad_to_multiple((history - mean) / deviation, problem, self.patch)
        tokens = self.stem(self.lifting(fields.flatten(0, 1).movedim(1, -1)))
        last: Tensor = self.blocks(tokens.unflatten(0, history.shape[:2]))[:, -1]
        image = crop(self.projection(self.head(last)).movedim(-1, 1), problem.grid)
        predicted = slice(problem.output_channels)
        frames = image.unflatten(1, (problem.output_frames, -1))
        return torch.addcmul(mean[:, :, predicted], frames, deviation[:, :, predicted])
