"""FNO's block. Few modes are kept, so the transforms are cheaper as matrices than as FFTs."""

import math
from functools import cache

import torch
from torch import Tensor, nn

from bench.models.layers.initial import mixing_matrices
from bench.models.layers.pointwise import Hidden
from bench.models.layers.product import Linear, product


class FourierBlock(nn.Module):
    """skip(v) + a complex width x width matrix applied to each of the lowest `modes` modes."""

    def __init__(self, grid: tuple[int, ...], *, width: int, modes: int, gain: float) -> None:
        super().__init__()
        (points,) = grid
        if modes > points // 2 + 1:
            raise ValueError(f"{points} points hold at most {points // 2 + 1} modes, not {modes}")
        # Shaped (mode, real and imaginary part, in, out).
        self.weights = mixing_matrices(modes, 2, width=width, gain=gain)
        self.skip = Linear(width, width)

    def forward(self, field: Hidden) -> Hidden:
        points, _, width = field.shape
        modes = len(self.weights)
        analysis, synthesis = _fourier_matrices(points, modes, field.dtype, field.device)
        spectrum = product(analysis, field.view(points, -1)).view(modes, 1, -1, width)
        mixed = (spectrum @ self.weights).view(4 * modes, -1)
        return product(synthesis, mixed, plus=self.skip(field).view(points, -1)).view_as(field)


@cache
def _fourier_matrices(
    points: int, modes: int, dtype: torch.dtype, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Synthesis also sums the four real products that make up a complex one."""
    with torch.inference_mode(False), torch.device("cpu"):
        mode = torch.arange(modes, dtype=torch.float64)[:, None]
        angle = 2 * math.pi * mode * torch.arange(points) / points
        cos, sin = angle.cos(), angle.sin()
        analysis = torch.stack([cos, -sin], dim=1).flatten(0, 1)
        # Every mode stands for its conjugate too, except the mean and the Nyquist mode.
        weight = (2 - (2 * mode % points == 0).double()) / points
        synthesis = (torch.stack([cos, -sin, -sin, -cos], dim=1) * weight[:, None]).flatten(0, 1).T
        return analysis.to(device, dtype), synthesis.contiguous().to(device, dtype)
