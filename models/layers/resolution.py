"""Between a model's own grid and one that is a whole number of times finer."""

import torch
from torch import Tensor

from bench.models.layers.pointwise import Hidden
from bench.models.problem import UnsupportedGrid


def subsample(field: Hidden, grid: tuple[int, ...]) -> Hidden:
    given = field.shape[: len(grid)]
    if any(fine % coarse for fine, coarse in zip(given, grid, strict=True)):
        raise UnsupportedGrid(f"the grid {tuple(given)} is not a multiple of the model's {grid}")
    return field[tuple(slice(None, None, n // m) for n, m in zip(given, grid, strict=True))]


def refine(field: Hidden, grid: tuple[int, ...], *, periodic: bool) -> Hidden:
    """Interpolate linearly, so that the old points keep their values."""
    for axis, points in enumerate(grid):
        count = field.shape[axis]
        following = torch.arange(1, count + 1, device=field.device)
        following = following % count if periodic else following.clamp_max(count - 1)
        ahead, factor = field.index_select(axis, following), points // count
        between: list[Tensor] = [field.lerp(ahead, step / factor) for step in range(factor)]
        field = torch.stack(between, dim=axis + 1).flatten(axis, axis + 1)
    return field
