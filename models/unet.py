"""A U-Net: the strong ordinary baseline."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn.functional import interpolate

from bench.models.layers.convolution import Image, convolution, from_image, to_image
from bench.models.layers.pointwise import Frames, Lifting, Projection
from bench.models.problem import Problem
from bench.models.sizes import Level, Width


class UNet(nn.Module):
    """Residual blocks, strided convolutions down, and repetition up. Periodic data wrap."""

    def __init__(
        self,
        problem: Problem,
        width: Width = 64,
        levels: Level = 4,
        widest: Width = 512,
        projection_width: Width = 128,
        coordinates: bool = True,
    ) -> None:
        super().__init__()
        widths = [min(width * 2**level, max(width, widest)) for level in range(levels + 1)]
        self.lifting = Lifting(problem, width, coordinates=coordinates)
        self.encoder = nn.ModuleList(_Residual(problem, channels) for channels in widths)
        self.down, self.up, self.decoder = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for fine, coarse in pairwise(widths):
            self.down.append(convolution(problem, fine, coarse, wrap=True, stride=2))
            self.up.append(convolution(problem, coarse + fine, fine, wrap=True))
            self.decoder.append(_Residual(problem, fine))
        self.projection = Projection(problem, width, projection_width, nn.GELU())

    def forward(self, history: Frames) -> Frames:
        frames: Frames = self.projection(
            from_image(self._level(0, to_image(self.lifting(history))))
        )
        return frames

    def _level(self, level: int, image: Image) -> Image:
        encoded: Image = self.encoder[level](image)
        if level == len(self.down):
            return encoded
        coarse = self._level(level + 1, self.down[level](encoded))
        restored = interpolate(coarse, image.shape[2:])
        result: Image = self.decoder[level](self.up[level](torch.cat([encoded, restored], dim=1)))
        return result


class _Residual(nn.Module):
    def __init__(self, problem: Problem, width: int) -> None:
        super().__init__()
        first, second = (convolution(problem, width, width, wrap=True) for _ in range(2))
        self.branch = nn.Sequential(nn.GELU(), first, nn.GELU(), second)

    def forward(self, image: Image) -> Image:
        result: Image = image + self.branch(image)
        return result
