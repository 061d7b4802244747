"""The viscous Burgers equation."""

from dataclasses import dataclass

from torch import Tensor

from bench.datasets.equations.base import NonlinearEquation
from bench.datasets.grid import SpectralGrid, Spectrum


@dataclass(frozen=True, kw_only=True)
class Burgers(NonlinearEquation):
    """u_t + (u^2 / 2)_x = viscosity * u_xx."""

    viscosity: float = 1e-3

    def linear(self, grid: SpectralGrid) -> Tensor:
        return self.viscosity * grid.laplacian

    def nonlinear(self, state: Spectrum, grid: SpectralGrid) -> Spectrum:
        return -0.5 * grid.derivative * grid.to_spectrum(grid.to_field(state).square())
