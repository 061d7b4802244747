"""Truncated wavelet transforms as fixed matrices.

Keeping only the coarsest level is a linear map, so the library runs once, to find its matrix, and
training sees only matrix products. That also avoids the library's hand-written backward pass,
which is not the adjoint under symmetric padding.
"""

import math
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Literal

import pywt
import torch
from jaxtyping import Float
from pydantic import AfterValidator
from torch import Tensor

from bench.models.layers.wavelet_library import pytorch_wavelets

Padding = Literal["symmetric", "periodic"]


def _known_wavelet(name: str) -> str:
    if name not in (known := pywt.wavelist(kind="discrete")):
        raise ValueError(
            f"unknown wavelet; the nearest is {get_close_matches(name, known, 1, 0)[0]!r}"
        )
    return name


Wavelet = Annotated[str, AfterValidator(_known_wavelet)]


@cache
def wavelet_matrices(
    wavelet: str, *, points: int, level: int, padding: Padding
) -> tuple[Float[Tensor, "coefficient point"], Float[Tensor, "point coefficient"]]:
    """Return analysis and synthesis in float64: the coarsest approximation, then its detail."""
    bank = _FilterBank(wavelet, padding)
    lengths = {}

    def analyse(low: Tensor) -> Tensor:
        for depth in range(level):
            lengths[depth] = low.shape[1]
            low, high = bank.split(low)
        return torch.cat([low, high], dim=1)

    with torch.device("cpu"):
        analysis = matrix_of(analyse, points)
        low, high = torch.eye(len(analysis), dtype=torch.float64).chunk(2, dim=1)
        for length in reversed(lengths.values()):
            low = bank.merge(low, high)[:, :length]
            high = torch.zeros_like(low)
    return analysis, low.T


def matrix_of(transform: Callable[[Tensor], Tensor], inputs: int) -> Tensor:
    """Return the matrix of a linear map on rows, at a cost in proportion to its few outputs."""
    with torch.inference_mode(False), torch.enable_grad():
        outputs = transform(torch.zeros(1, inputs, dtype=torch.float64)).shape[1]
        rows = torch.zeros(outputs, inputs, dtype=torch.float64, requires_grad=True)
        return torch.autograd.grad(transform(rows).trace(), rows)[0]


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
