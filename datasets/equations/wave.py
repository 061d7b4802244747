"""The wave equation."""

from dataclasses import dataclass

import torch
from torch import Tensor

from bench.datasets.equations.base import Equation
from bench.datasets.grid import SpectralGrid, Spectrum


@dataclass(frozen=True, kw_only=True)
class Wave(Equation):
    """u_tt = speed_squared * u_xx, starting at rest.

    Each Fourier mode is stepped as two halves that rotate in opposite directions.
    """

    speed_squared: float = 0.1

    def linear(self, grid: SpectralGrid) -> Tensor:
        frequency = (-self.speed_squared * grid.laplacian).sqrt()
        return 1j * torch.stack([frequency, -frequency])

    def to_state(self, initial: Spectrum) -> Spectrum:
        return torch.cat([initial, initial], dim=1) / 2

    def observe(self, state: Spectrum) -> Spectrum:
        return state.sum(dim=1, keepdim=True)
