"""CNO's activation, which is applied on a finer grid so that its harmonics do not alias."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, leaky_relu

from bench.models.layers.convolution import Image
from bench.models.layers.product import product


class AntialiasedActivation(nn.Module):
    """Resample to twice the input's grid, apply a leaky ReLU, and resample to `grid`."""

    def __init__(self, grid: tuple[int, ...], *, periodic: bool) -> None:
        super().__init__()
        self.grid, self.periodic = grid, periodic

    def forward(self, image: Image) -> Image:
        fine = self._resample(image, tuple(2 * points for points in image.shape[2:]))
        return self._resample(leaky_relu(fine, inplace=True), self.grid)

    def _resample(self, image: Image, grid: tuple[int, ...]) -> Image:
        *rows, columns = (
            _resampling(old, new, self.periodic, image.dtype, image.device)
            for old, new in zip(image.shape[2:], grid, strict=True)
        )
        result = product(image.flatten(0, -2), columns)
        for matrix in rows:
            planes = result.view(-1, len(matrix), grid[-1])
            result = torch.bmm(matrix.T.expand(len(planes), -1, -1), planes)
        return result.view(*image.shape[:2], *grid)


@cache
def _resampling(
    old: int, new: int, periodic: bool, dtype: torch.dtype, device: torch.device
) -> Tensor:
    """Antialiased bicubic resampling is linear, so it is one (old, new) matrix."""
    # With a copy on each side, the middle one has no edge.
    copies = 3 if periodic else 1
    with torch.inference_mode(False):
        rows = torch.eye(old, dtype=dtype).tile(copies)[None, :, None]
        resampled = interpolate(rows, (1, copies * new), mode="bicubic", antialias=True)
        return resampled.view(old, copies, new)[:, copies // 2].contiguous().to(device)
