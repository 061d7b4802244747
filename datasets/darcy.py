"""Steady Darcy flow, -div(permeability grad pressure) = source, by five-point differences."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from bench.datasets.dataset import Block
from bench.datasets.generator import Generator, Streams
from bench.datasets.grid import SpectralGrid
from bench.datasets.random_field import GaussianField

# Of the iteration; it and float32's rounding stay far below the error of the differences.
TOLERANCE = 2e-5


@dataclass(frozen=True, kw_only=True)
class Darcy(Generator):
    """Solved on the first multiple of the grid that has `solver_points` cells along an axis."""

    source: float = 1
    solver_points: int = 256
    dims: int = 2

    def solve(self, streams: Streams, frames: int, points: int) -> Block:
        stride = math.ceil(self.solver_points / points)
        samples = [self.one(stream, stride * points) for stream in streams]
        kept = torch.stack([s[:, :-1:stride, :-1:stride].float() for s in samples]).numpy()
        return Block(kept[:, None, :1], kept[:, 1:])

    @abstractmethod
    def one(self, stream: np.random.Generator, cells: int) -> Tensor:
        """Return the pressure, then the inputs, on all nodes."""

    def traits(self, frames: int) -> dict[str, Any]:
        return {"channels": ("pressure",), "times": np.zeros(1), "periodic": False}


@dataclass(frozen=True, kw_only=True)
class DarcySquare(Darcy):
    """No pressure at the walls. The permeability is `high` where a random field is positive.

    That field has the covariance (-laplacian + tau^2)^-2 in cosines, as in the FNO paper.
    """

    low: float = 3
    high: float = 12
    tau: float = 3
    highest_mode: int = 31

    def traits(self, frames: int) -> dict[str, Any]:
        return super().traits(frames) | {"constant_channels": ("permeability",)}

    def one(self, stream: np.random.Generator, cells: int) -> Tensor:
        wavenumbers = math.pi * torch.arange(self.highest_mode + 1, dtype=torch.float64)
        weights = torch.from_numpy(stream.standard_normal((len(wavenumbers),) * 2))
        weights /= wavenumbers[:, None] ** 2 + wavenumbers**2 + self.tau**2
        weights[0, 0] = 0
        nodes = torch.arange(cells + 1, dtype=torch.float64) / cells
        cosines = torch.outer(nodes, wavenumbers).cos() * (1 + (wavenumbers > 0)).sqrt()
        level = (cosines @ weights @ cosines.T).float()
        pressure = solve_darcy(self._links(level), self._links(level.T).T, self.source)
        return torch.stack([pressure, torch.where(level > 0, self.high, self.low)])

    def _links(self, level: Tensor) -> Tensor:
        """Along a link of the first axis, the two materials lie in series."""
        ends = level[:-1, 1:-1], level[1:, 1:-1]
        share = (ends[0].relu() + ends[1].relu()) / (ends[0].abs() + ends[1].abs())
        return 1 / (share / self.high + (1 - share) / self.low)


@dataclass(frozen=True, kw_only=True)
class DarcyTriangle(Darcy):
    """On x + y <= 1 with unit permeability; a random field gives the pressure on the boundary."""

    boundary: GaussianField = GaussianField(sigma=1, length_scale=0.2)

    def traits(self, frames: int) -> dict[str, Any]:
        inputs = {"constant_channels": ("boundary_pressure", "mask"), "masked": True}
        return super().traits(frames) | inputs

    def one(self, stream: np.random.Generator, cells: int) -> Tensor:
        periodic = self.boundary.draw([stream], SpectralGrid(points=cells, dims=2))
        return solve_triangle(pad(periodic, (0, 1, 0, 1), "circular")[0, 0], self.source)


def solve_darcy(along_x: Tensor, along_y: Tensor, source: Tensor | float) -> Tensor:
    """Conjugate gradients, given the permeability of the links that touch an inner node."""
    cells = len(along_x)

    def apply(inner: Tensor) -> Tensor:
        flux_x = along_x * pad(inner, (0, 0, 1, 1)).diff(dim=0)
        flux_y = along_y * pad(inner, (1, 1)).diff(dim=1)
        return flux_x.diff(dim=0).add_(flux_y.diff(dim=1)).neg_()

    pressure, direction = along_x.new_zeros(2, cells - 1, cells - 1)
    residual = pressure + source / cells**2
    energies = [math.inf]
    while len(energies) == 1 or energies[-1] > TOLERANCE**2 * energies[1]:
        guess = _solve_poisson(residual)
        energies.append((residual * guess).sum().item())
        direction = guess.add_(direction, alpha=energies[-1] / energies[-2])
        response = apply(direction)
        step = energies[-1] / (direction * response).sum().item()
        pressure.add_(direction, alpha=step)
        residual.sub_(response, alpha=step)
    return pad(pressure, (1, 1, 1, 1))


def solve_triangle(values: Tensor, source: float) -> Tensor:
    """Return the pressure that equals `values` on the boundary, those values, and the mask."""
    cells = len(values) - 1
    i, j = torch.arange(cells + 1)[:, None], torch.arange(cells + 1)
    inside, inner = i + j <= cells, (i > 0) & (j > 0) & (i + j < cells)
    edge = values * (inside & ~inner)
    neighbours = edge[2:, 1:-1] + edge[:-2, 1:-1] + edge[1:-1, 2:] + edge[1:-1, :-2]
    load = (source / cells**2 + neighbours) * inner[1:-1, 1:-1]
    # With the opposite load mirrored beyond it, the square's solution is zero on the hypotenuse.
    rest = pad(_solve_poisson(load - load.flip(0, 1).T), (1, 1, 1, 1))
    return torch.stack([edge + rest * inner, edge, inside])


def _solve_poisson(load: Tensor) -> Tensor:
    sines, eigenvalues = _sines(len(load) + 1, load.dtype)
    return sines @ (sines @ load @ sines / eigenvalues) @ sines


@cache
def _sines(cells: int, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    modes = torch.arange(1, cells, dtype=torch.float64)
    along_one = 2 - 2 * torch.cos(math.pi * modes / cells)
    sines = math.sqrt(2 / cells) * torch.sin(math.pi * torch.outer(modes, modes) / cells)
    return sines.to(dtype), (along_one[:, None] + along_one).to(dtype)
