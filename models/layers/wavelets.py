"""Truncated wavelet transforms as fixed matrices.

Keeping only the coarsest level is a linear map, so the library runs once, to find its matrix, and
training sees only matrix products. That also avoids the library's hand-written backward pass,
which is not the adjoint under symmetric padding.
"""

import math
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from typing import Literal

import pywt
import torch
from jaxtyping import Float
from torch import Tensor, nn

from bench.models.layers.cascade import coarsest_level
from bench.models.layers.fixed import register_fixed
from bench.models.layers.guest import pytorch_wavelets
from bench.models.layers.product import add_product, product

Padding = Literal["symmetric", "periodic"]


class WaveletTransform(nn.Module):
    """The coarsest level of several 1D wavelet transforms, stacked."""

    analysis: Tensor
    synthesis: Tensor

    def __init__(self, wavelets: Sequence[str], points: int, level: int, padding: Padding) -> None:
        super().__init__()
        for wavelet in wavelets:
            check_wavelet(wavelet, pywt.wavelist(kind="discrete"))
        pairs = [wavelet_matrices(w, points=points, level=level, padding=padding) for w in wavelets]
        analyses, syntheses = zip(*pairs, strict=True)
        self.coefficients = [len(analysis) for analysis in analyses]
        register_fixed(self, analysis=torch.cat(analyses), synthesis=torch.cat(syntheses, dim=1))

    def analyse(self, field: Tensor) -> Float[Tensor, "coefficient column"]:
        return product(self.analysis, field.flatten(1))

    def synthesise(self, coefficients: Tensor, plus: Tensor) -> Tensor:
        return add_product(plus, self.synthesis, coefficients)


def check_wavelet(name: str, known: Sequence[str]) -> None:
    if name not in known:
        nearest = get_close_matches(name, known, n=1, cutoff=0)[0]
        raise ValueError(f"unknown wavelet {name!r}; the nearest is {nearest!r}")


@cache
def wavelet_matrices(
    wavelet: str, *, points: int, level: int, padding: Padding
) -> tuple[Float[Tensor, "coefficient point"], Float[Tensor, "point coefficient"]]:
    return coarsest_level(_FilterBank(wavelet, padding), points, level)


class _FilterBank:
    """One level of the library's transform, on each row of a matrix."""

    def __init__(self, wavelet: str, padding: Padding) -> None:
        filters = torch.tensor(pywt.Wavelet(wavelet).filter_bank, dtype=torch.float64, device="cpu")
        self.analysis, self.synthesis = filters[:2].flip(1), filters[2:]
        self.periodic = padding == "periodic"
        self.mode = "periodization" if self.periodic else padding
        self.library = pytorch_wavelets().dwt.lowlevel

    def split(self, rows: Tensor, *, first: bool) -> tuple[Tensor, Tensor]:
        if self.periodic and rows.shape[1] % 2:
            rows = torch.cat([rows, rows[:, -1:]], dim=1)
        periods = self._periods(rows)
        bands = self.library.afb1d(rows[:, None, None].tile(periods), *self.analysis, self.mode)
        low, high = bands[:, :, 0, : bands.shape[-1] // periods].unbind(1)
        return low, high

    def merge(self, low: Tensor, high: Tensor, length: int, *, first: bool) -> Tensor:
        periods = self._periods(low)
        bands = [band[:, None, None].tile(periods) for band in (low, high)]
        rows: Tensor = self.library.sfb1d(*bands, *self.synthesis, self.mode)
        return rows[:, 0, 0, :length]

    def _periods(self, rows: Tensor) -> int:
        """The library wraps a filter around only once, so a short signal is repeated to fit it."""
        return math.ceil(self.analysis.shape[1] / rows.shape[1]) if self.periodic else 1
