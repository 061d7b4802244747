"""The advection equation."""

from dataclasses import dataclass

from torch import Tensor

from bench.datasets.equations.base import Equation
from bench.datasets.grid import SpectralGrid


@dataclass(frozen=True, kw_only=True)
class Advection(Equation):
    """u_t + velocity * u_x = 0."""

    velocity: float = 0.05

    def linear(self, grid: SpectralGrid) -> Tensor:
        return -self.velocity * grid.derivative
