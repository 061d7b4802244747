"""Truncated wavelet transforms as fixed matrices.

Keeping only the coarsest level is a linear map, so the library runs once, on the identity, and
training sees only matrix products. That also avoids the library's hand-written backward pass,
which is not the adjoint under symmetric padding.
"""

import math
from functools import cache
from typing import Literal

import pywt
import torch
from jaxtyping import Float
from torch import Tensor

from bench.models.layers.wavelet_library import pytorch_wavelets

Padding = Literal["symmetric", "periodic"]


@cache
def wavelet_matrices(
    wavelet: str, *, points: int, level: int, padding: Padding
) -> tuple[Float[Tensor, "coefficient point"], Float[Tensor, "point coefficient"]]:
    """Return analysis and synthesis in float64: the coarsest approximation, then its detail."""
    bank = _FilterBank(wavelet, padding)
    with torch.device("cpu"):
        low = high = torch.eye(points, dtype=torch.float64)
        lengths = []
        for _ in range(level):
            lengths.append(low.shape[1])
            low, high = bank.split(low)
        analysis = torch.cat([low, high], dim=1).T

        low, high = torch.eye(len(analysis), dtype=torch.float64).chunk(2, dim=1)
        for length in reversed(lengths):
            low = bank.merge(low, high)[:, :length]
            high = torch.zeros_like(low)
    return analysis, low.T


class _FilterBank:
    """One level of the library's transform, on each row of a matrix."""

    def __init__(self, wavelet: str, padding: Padding) -> None:
        filters = torch.tensor(pywt.Wavelet(wavelet).filter_bank, dtype=torch.float64, device="cpu")
        self.analysis, self.synthesis = filters[:2].flip(1), filters[2:]
        self.periodic = padding == "periodic"
        self.mode = "periodization" if self.periodic else padding
        self.library = pytorch_wavelets().dwt.lowlevel

    def split(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        if self.periodic and rows.shape[1] % 2:
            rows = torch.cat([rows, rows[:, -1:]], dim=1)
        periods = self._periods(rows)
        bands = self.library.afb1d(rows[:, None, None].tile(periods), *self.analysis, self.mode)
        low, high = bands[:, :, 0, : bands.shape[-1] // periods].unbind(1)
        return low, high

    def merge(self, low: Tensor, high: Tensor) -> Tensor:
        periods = self._periods(low)
        bands = [band[:, None, None].tile(periods) for band in (low, high)]
        rows: Tensor = self.library.sfb1d(*bands, *self.synthesis, self.mode)
        return rows[:, 0, 0, : rows.shape[-1] // periods]

    def _periods(self, rows: Tensor) -> int:
        """The library wraps a filter around only once, so a short signal is repeated to fit it."""
        return math.ceil(self.analysis.shape[1] / rows.shape[1]) if self.periodic else 1
