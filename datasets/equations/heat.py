"""The heat equation."""

from dataclasses import dataclass

from torch import Tensor

from bench.datasets.equations.base import Equation
from bench.datasets.grid import SpectralGrid


@dataclass(frozen=True, kw_only=True)
class Heat(Equation):
    """u_t = diffusivity * u_xx."""

    diffusivity: float = 1e-3

    def linear(self, grid: SpectralGrid) -> Tensor:
        return self.diffusivity * grid.laplacian
