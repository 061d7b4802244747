"""A scalar equation with convection added."""

from dataclasses import dataclass

import torch
from torch import Tensor

from bench.datasets.equations.base import Equation, NonlinearEquation
from bench.datasets.grid import SpectralGrid, Spectrum


@dataclass(frozen=True, kw_only=True)
class Convected(NonlinearEquation):
    """u_t + velocity(x) * u_x = the right side of `still`. The velocity is a second channel."""

    still: Equation

    constant_channels = ("velocity",)

    def linear(self, grid: SpectralGrid) -> Tensor:
        symbol = self.still.linear(grid)
        return torch.stack([symbol, torch.zeros_like(symbol)])

    def nonlinear(self, state: Spectrum, grid: SpectralGrid) -> Spectrum:
        u, velocity = state.chunk(2, dim=1)
        slope = -grid.to_spectrum(grid.to_field(velocity) * grid.to_field(grid.derivative * u))
        if isinstance(self.still, NonlinearEquation):
            slope += self.still.nonlinear(u, grid)
        return torch.cat([slope, torch.zeros_like(slope)], dim=1)
