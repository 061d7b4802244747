"""Burgers' equation in 1D by its exact solution, which costs the same however steep the shocks."""

import math
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from bench.datasets.equations.burgers import Burgers
from bench.datasets.grid import Field, SpectralGrid
from bench.datasets.simulation import Simulation

# exp(-LARGEST_EXPONENT) is still an ordinary float64, with room for the terms that matter less.
LARGEST_EXPONENT = 650


@dataclass(frozen=True, kw_only=True)
class ColeHopf(Simulation):
    """u = -2 viscosity phi_x / phi, where phi solves the heat equation.

    phi spans hundreds of orders of magnitude, so it is found by quadrature over `solver_points`
    points, a sum of positive terms. A Fourier series would lose its small values.
    """

    equation: Burgers = Burgers()

    def evolve(self, initial: Field, frames: int, points: int) -> Tensor:
        grid, viscosity = SpectralGrid(points=self.solver_points), self.equation.viscosity
        mean = initial.mean(-1, keepdim=True)
        integral = (grid.to_spectrum(initial) / grid.derivative).where(grid.derivative != 0, 0)
        # The mean velocity only carries the rest along.
        drift = torch.exp(-grid.derivative * mean * self.frame_spacing)
        trajectory = [grid.interpolate(initial, points)]
        for frame in range(1, frames):
            integral = integral * drift
            exponent = grid.to_field(integral) / (-2 * viscosity)
            exponent -= exponent.amax(-1, keepdim=True)
            if exponent.min() < -LARGEST_EXPONENT:
                raise ArithmeticError(f"the viscosity {viscosity} is too low for these fields")
            kernels = _kernels(grid.points, points, viscosity, frame * self.frame_spacing)
            phi, flux = (exponent.exp() @ kernels).chunk(2, dim=-1)
            trajectory.append(mean + flux / phi)
        return torch.stack(trajectory, dim=1).float()


def _kernels(sources: int, targets: int, viscosity: float, time: float) -> Tensor:
    """Return the periodic heat kernel beside -2 viscosity times its slope: (source, 2 x target)."""
    offsets, places = _offsets(sources, targets)
    # The images of a source reach as far as any sum can feel them.
    reach = 1 + math.ceil(math.sqrt(160 * viscosity * time))
    distances = offsets + torch.arange(-reach, reach, dtype=torch.float64)[:, None]
    kernel = torch.exp(-distances.square() / (4 * viscosity * time))
    return torch.cat([kernel.sum(0), (kernel * distances).sum(0) / time])[places]


@lru_cache(maxsize=2)
def _offsets(sources: int, targets: int) -> tuple[Tensor, Tensor]:
    """Return each distance that occurs from a source to a target, and where it belongs."""
    common = math.lcm(sources, targets)
    start, end = (torch.arange(0, common, common // points) for points in (sources, targets))
    places = (end - start[:, None]) % common
    offsets = torch.arange(common, dtype=torch.float64) / common
    return offsets, torch.cat([places, places + common], dim=1)
