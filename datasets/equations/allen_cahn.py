"""The Allen-Cahn equation."""

from dataclasses import dataclass

from torch import Tensor

from bench.datasets.equations.base import NonlinearEquation
from bench.datasets.grid import SpectralGrid, Spectrum


@dataclass(frozen=True, kw_only=True)
class AllenCahn(NonlinearEquation):
    """u_t = diffusivity * u_xx + u - u^3."""

    diffusivity: float = 1e-3

    def linear(self, grid: SpectralGrid) -> Tensor:
        return self.diffusivity * grid.laplacian + 1

    def nonlinear(self, state: Spectrum, grid: SpectralGrid) -> Spectrum:
        return grid.to_spectrum(-(grid.to_field(state) ** 3))
