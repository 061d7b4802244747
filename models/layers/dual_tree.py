"""The coarsest level of 2D dual-tree complex wavelet transforms, as one small matrix per axis.

Filtering is separable. Only the last step is not: it turns each 2 x 2 cell of a detail band into
the real and imaginary parts of two orientations.
"""

import math
from collections.abc import Sequence
from functools import cache

import torch
from einops import rearrange
from jaxtyping import Float
from torch import Tensor, nn

from bench.models.layers.cascade import coarsest_level
from bench.models.layers.fixed import register_fixed
from bench.models.layers.guest import pytorch_wavelets
from bench.models.layers.product import add_product, product
from bench.models.layers.wavelets import check_wavelet

_FIRST_LEVEL = ("near_sym_a", "near_sym_b", "antonini", "legall")
_LATER_LEVELS = ("qshift_a", "qshift_b", "qshift_c", "qshift_d", "qshift_06")
# In this order each of the first five has its own filters after the first level.
DUAL_TREES = tuple(f"{_FIRST_LEVEL[n % 4]}/{_LATER_LEVELS[n % 5]}" for n in range(20))

_SEPARABLE = "expert (a i p) (b j q) column"
_CELLS = "(expert i j) (a b p q) column"


class DualTreeTransform(nn.Module):
    """An expert's coefficients are ordered by cell, then band (low first), then part."""

    row_analysis: Tensor
    row_synthesis: Tensor
    column_analysis: Tensor
    column_synthesis: Tensor
    orient: Tensor

    def __init__(self, wavelets: Sequence[str], grid: tuple[int, ...], level: int) -> None:
        super().__init__()
        for wavelet in wavelets:
            check_wavelet(wavelet, DUAL_TREES)
        rows, columns = (
            [
                torch.stack(side)
                for side in zip(*[_matrices(w, n, level) for w in wavelets], strict=True)
            ]
            for n in grid
        )
        cells = {"i": rows[0].shape[1] // 4, "j": columns[0].shape[1] // 4}
        self.sizes = {"a": 2, "b": 2, "p": 2, "q": 2, **cells}
        self.coefficients = [16 * math.prod(cells.values())] * len(wavelets)
        parts = [[1, 0, 0, -1], [0, 1, 1, 0], [1, 0, 0, 1], [0, 1, -1, 0]]
        detail = torch.tensor(parts, dtype=torch.float64) / math.sqrt(2)
        register_fixed(
            self,
            row_analysis=rows[0].flatten(0, 1),
            row_synthesis=rows[1].transpose(0, 1).flatten(1),
            column_analysis=columns[0][:, None],
            column_synthesis=columns[1][:, None],
            orient=torch.block_diag(torch.eye(4, dtype=torch.float64), detail, detail, detail),
        )

    def analyse(self, field: Tensor) -> Float[Tensor, "coefficient column"]:
        rows = product(self.row_analysis, field.flatten(1))
        rows = rows.view(len(self.coefficients), 4 * self.sizes["i"], field.shape[1], -1)
        cells = rearrange(self.column_analysis @ rows, f"{_SEPARABLE} -> {_CELLS}", **self.sizes)
        return torch.bmm(self.orient.expand(len(cells), -1, -1), cells).flatten(0, 1)

    def synthesise(self, coefficients: Tensor, plus: Tensor) -> Tensor:
        cells = coefficients.unflatten(0, (-1, 16))
        cells = torch.bmm(self.orient.T.expand(len(cells), -1, -1), cells)
        rows = self.column_synthesis @ rearrange(cells, f"{_CELLS} -> {_SEPARABLE}", **self.sizes)
        return add_product(plus, self.row_synthesis, rows.view(self.row_synthesis.shape[1], -1))


@cache
def _matrices(wavelet: str, points: int, level: int) -> tuple[Tensor, Tensor]:
    return coarsest_level(_DualFilterBank(wavelet), points, level)


class _DualFilterBank:
    """One level of the library's transform along one axis, on each row of a matrix."""

    def __init__(self, wavelet: str) -> None:
        library = pytorch_wavelets().dtcwt
        self.filters = library.lowlevel
        first, later = wavelet.split("/")
        self.first, self.later = (
            [torch.from_numpy(taps[::-1].copy()).view(1, 1, -1, 1) for taps in bank]
            for bank in (library.coeffs.biort(first), library.coeffs.qshift(later))
        )

    def split(self, rows: Tensor, *, first: bool) -> tuple[Tensor, Tensor]:
        image = rows[:, None, :, None]
        if first:
            image = torch.cat([image, image[:, :, -1:]], dim=2) if rows.shape[1] % 2 else image
            low, high = (self.filters.colfilter(image, taps) for taps in self.first[::2])
        else:
            if rows.shape[1] % 4:
                image = torch.cat([image[:, :, :1], image, image[:, :, -1:]], dim=2)
            low = self.filters.coldfilt(image, self.later[1], self.later[0], False)
            high = self.filters.coldfilt(image, self.later[5], self.later[4], True)
        return low.flatten(1), high.flatten(1)

    def merge(self, low: Tensor, high: Tensor, length: int, *, first: bool) -> Tensor:
        low, high = low[:, None, :, None], high[:, None, :, None]
        if first:
            low, high = map(self.filters.colfilter, (low, high), self.first[1::2])
        else:
            low = self.filters.colifilt(low, self.later[3], self.later[2], False)
            high = self.filters.colifilt(high, self.later[7], self.later[6], True)
        padding = (low.shape[2] - length) // 2
        return torch.add(low, high).flatten(1)[:, padding : padding + length]
