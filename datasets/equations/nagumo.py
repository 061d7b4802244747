"""The Nagumo equation."""

from dataclasses import dataclass

from torch import Tensor

from bench.datasets.equations.base import NonlinearEquation
from bench.datasets.grid import SpectralGrid, Spectrum


@dataclass(frozen=True, kw_only=True)
class Nagumo(NonlinearEquation):
    """u_t = diffusivity * u_xx + u (1 - u) (u - threshold)."""

    diffusivity: float = 1e-3
    threshold: float = -0.5

    def linear(self, grid: SpectralGrid) -> Tensor:
        return self.diffusivity * grid.laplacian

    def nonlinear(self, state: Spectrum, grid: SpectralGrid) -> Spectrum:
        u = grid.to_field(state)
        return grid.to_spectrum(u * (1 - u) * (u - self.threshold))
