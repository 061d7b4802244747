"""CNO's activation, which is applied on a finer grid so that its harmonics do not alias."""

import math
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, leaky_relu, pad

from bench.models.layers.pointwise import Hidden
from bench.models.layers.product import product

# A longer axis is resampled in strips, which keeps the cost linear, unless the product is small.
LONGEST_WHOLE = 96
SMALL_PRODUCT = 25_000_000
STRIP = 32


class AntialiasedActivation(nn.Module):
    """Resample to twice the input's grid, apply a leaky ReLU, and resample to `grid`."""

    def __init__(self, grid: tuple[int, ...], *, periodic: bool) -> None:
        super().__init__()
        self.grid, self.periodic = grid, periodic

    def forward(self, field: Hidden) -> Hidden:
        for axis in reversed(range(len(self.grid))):
            field = self._resample(field, axis, 2 * field.shape[axis])
        field = leaky_relu(field)
        for axis, points in enumerate(self.grid):
            field = self._resample(field, axis, points)
        return field

    def _resample(self, field: Hidden, axis: int, new: int) -> Hidden:
        before, (old, *after) = field.shape[:axis], field.shape[axis:]
        whole = min(old, new) <= LONGEST_WHOLE or field.numel() * new < SMALL_PRODUCT
        sources, matrices = _resampling(old, new, whole, self.periodic, field.dtype, field.device)
        lines = field.reshape(-1, old, math.prod(after))
        if sources is None:
            return product(matrices.expand(len(lines), -1, -1), lines).view(*before, new, *after)
        strips = lines.index_select(1, sources).view(-1, matrices.shape[2], lines.shape[2])
        strips = product(matrices.repeat(len(lines), 1, 1), strips).view(*before, -1, *after)
        return strips.narrow(axis, 0, new) if new % STRIP else strips


@cache
def _resampling(
    old: int, new: int, whole: bool, periodic: bool, dtype: torch.dtype, device: torch.device
) -> tuple[Tensor | None, Tensor]:
    """Antialiased bicubic resampling is linear: return each strip's points and its matrix."""
    scale, strips = old / new, math.ceil(new / STRIP)
    reach = 2 * max(1, scale)
    width = math.ceil(STRIP * scale + 2 * reach) + 1
    # With a copy on each side, the middle one has no edge.
    copies = 3 if periodic else 1
    with torch.inference_mode(False), torch.device("cpu"):
        # A comb has one tooth within each strip's reach, so its image is a column of every matrix.
        teeth = (torch.arange(copies * old) - copies // 2 * old) % width
        combs = (teeth == torch.arange(width)[:, None]).double()[None, :, None]
        images = interpolate(combs, (1, copies * new), mode="bicubic", antialias=True)
        images = pad(images.view(width, copies, new)[:, copies // 2], (0, -new % STRIP))
        starts = (torch.arange(strips, dtype=torch.float64) * STRIP * scale - reach).floor().long()
        sources = starts[:, None] + torch.arange(width)
        matrices = images.view(width, strips, STRIP)[sources % width, torch.arange(strips)[:, None]]
        if not whole:
            return (sources % old).flatten().to(device), matrices.mT.contiguous().to(device, dtype)
        matrix = matrices.mT @ torch.eye(old).double()[sources % old]
        return None, matrix.view(1, -1, old)[:, :new].to(device, dtype)
