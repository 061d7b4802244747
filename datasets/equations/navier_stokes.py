"""The forced, incompressible Navier-Stokes equations in 2D."""

import math
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from bench.datasets.equations.base import NonlinearEquation
from bench.datasets.grid import SpectralGrid, Spectrum


@dataclass(frozen=True, kw_only=True)
class NavierStokes(NonlinearEquation):
    """w_t + u . grad w = viscosity * laplacian w + forcing * (sin + cos)(2 pi (x + y)).

    The field is the vorticity w = dv/dx - du/dy of the velocity (u, v).
    """

    viscosity: float = 1e-3
    forcing: float = 0.1

    channels = ("vorticity",)

    @property
    def homogeneous(self) -> bool:
        return not self.forcing

    def linear(self, grid: SpectralGrid) -> Tensor:
        return self.viscosity * grid.laplacian

    def nonlinear(self, state: Spectrum, grid: SpectralGrid) -> Spectrum:
        to_velocity, from_stresses, pattern = _symbols(grid)
        # Basdevant's form needs four transforms where the plain one needs five.
        u, v = grid.to_field(to_velocity * state).unbind(1)
        stresses = grid.to_spectrum(torch.stack([v * v - u * u, u * v], dim=1))
        return (from_stresses * stresses).sum(1, keepdim=True).add_(pattern, alpha=self.forcing)


@cache
def _symbols(grid: SpectralGrid) -> tuple[Tensor, Tensor, Tensor]:
    # The two-thirds rule keeps the products from aliasing.
    kept = (grid.wavenumbers.abs() < 2 * math.pi * grid.points / 3).all(0)
    kx, ky = grid.wavenumbers * kept
    inverse = (-1 / grid.laplacian).nan_to_num(posinf=0, neginf=0)
    x = torch.arange(grid.points, dtype=torch.float64) / grid.points
    phase = 2 * math.pi * (x[:, None] + x)
    return (
        1j * inverse * torch.stack([ky, -kx]),
        torch.stack([kx * ky, kx**2 - ky**2]).to(torch.complex128),
        grid.to_spectrum(phase.sin() + phase.cos()),
    )
