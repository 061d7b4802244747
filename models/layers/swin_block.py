"""Swin-v2's block (Liu et al., 2022), on fields shaped (batch, *space, width)."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from bench.models.layers.attention import attend, check_heads, feed_forward
from bench.models.layers.fixed import register_fixed
from bench.models.layers.patches import gather_cells, scatter_cells
from bench.models.layers.product import Linear

MOST_SHARPNESS = 100
MOST_BIAS = 16


class SwinBlock(nn.Module):
    """Each branch is normalised at its end, and starts as zero."""

    def __init__(self, attention: "WindowAttention", width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList()
        for branch in (attention, feed_forward(width, 4 * width)):
            norm = nn.LayerNorm(width)
            nn.init.zeros_(norm.weight)
            self.branches.append(nn.Sequential(branch, norm))

    def forward(self, field: Tensor) -> Tensor:
        for branch in self.branches:
            field = field + branch(field)
        return field


class WindowAttention(nn.Module):
    """Cosine attention within windows, with a bias learned from log-spaced offsets."""

    offsets: Tensor
    pair_offset: Tensor
    mask: Tensor

    def __init__(
        self,
        grid: tuple[int, ...],
        *,
        width: int,
        heads: int,
        window: int,
        shifted: bool,
        wrap: bool,
        bias_width: int,
    ) -> None:
        super().__init__()
        check_heads(width, heads)
        self.grid, self.heads = grid, heads
        self.window = tuple(min(window, points) for points in grid)
        self.shifts = [window // 2 if shifted and points > window else 0 for points in grid]
        self.read, self.merge = Linear(width, 3 * width), Linear(width, width)
        self.log_sharpness = nn.Parameter(torch.full((heads, 1, 1), math.log(10)))
        self.bias = nn.Sequential(
            nn.Linear(len(grid), bias_width), nn.ReLU(), nn.Linear(bias_width, heads, bias=False)
        )
        with torch.device("cpu"):
            places = _places(self.window).flatten(0, -2)
            offsets, pair_offset = (
                (places[:, None] - places).flatten(0, 1).unique(return_inverse=True, dim=0)
            )
            scaled = 8 * offsets / max(1, max(self.window) - 1)
            offsets = scaled.sign() * scaled.abs().log1p() / math.log(8)
            # Padding, and across an edge the points that a shift brought round, are kept apart.
            wrapped = (_places(grid) < torch.tensor(self.shifts)) & (not wrap)
            region = 1 + (wrapped * 2 ** torch.arange(len(grid))).sum(-1, keepdim=True)
            region = self._windows(region[None])
            mask = torch.where(region == region.mT, 0.0, -math.inf)[:, None]
        register_fixed(
            self, offsets=offsets, pair_offset=pair_offset.view(len(places), -1), mask=mask
        )

    def forward(self, field: Tensor) -> Tensor:
        bias = MOST_BIAS * self.bias(self.offsets).sigmoid()[self.pair_offset].movedim(-1, 0)
        windows = attend(
            *self._windows(self.read(field)).chunk(3, dim=-1),
            heads=self.heads,
            bias=(bias + self.mask).repeat(len(field), 1, 1, 1),
            prepare=self._cosines,
        )
        counts = [math.ceil(n / size) for n, size in zip(self.grid, self.window, strict=True)]
        whole = scatter_cells(windows.unflatten(0, (len(field), *counts)), self.window)
        whole = whole[(slice(None), *map(slice, self.grid))]
        merged: Tensor = self.merge(whole.roll(self.shifts, list(range(1, field.ndim - 1))))
        return merged

    def _windows(self, field: Tensor) -> Tensor:
        field = field.roll([-shift for shift in self.shifts], list(range(1, field.ndim - 1)))
        short = [-n % size for n, size in zip(self.grid, self.window, strict=True)]
        field = pad(field, [0, 0, *(amount for n in reversed(short) for amount in (0, n))])
        return gather_cells(field, self.window).flatten(0, -3)

    def _cosines(self, queries: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        # The root undoes the scale of ordinary attention.
        scale = self.log_sharpness.exp().clamp_max(MOST_SHARPNESS) * math.sqrt(queries.shape[-1])
        return normalize(queries, dim=-1) * scale, normalize(keys, dim=-1)


def _places(grid: tuple[int, ...]) -> Tensor:
    return torch.stack(torch.meshgrid(*map(torch.arange, grid), indexing="ij"), dim=-1)
