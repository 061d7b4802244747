"""The Fisher-KPP equation: PDEBench's 1D reaction-diffusion."""

from dataclasses import dataclass

from torch import Tensor

from bench.datasets.equations.base import NonlinearEquation
from bench.datasets.grid import SpectralGrid, Spectrum


@dataclass(frozen=True, kw_only=True)
class Fisher(NonlinearEquation):
    """u_t = diffusivity * u_xx + growth * u (1 - u)."""

    diffusivity: float = 0.5
    growth: float = 10

    def linear(self, grid: SpectralGrid) -> Tensor:
        return self.diffusivity * grid.laplacian + self.growth

    def nonlinear(self, state: Spectrum, grid: SpectralGrid) -> Spectrum:
        return grid.to_spectrum(grid.to_field(state).square_().mul_(-self.growth))
