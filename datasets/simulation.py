"""Data made by evolving random initial fields on a periodic domain."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.datasets.dataset import Block
from bench.datasets.equations.base import Equation
from bench.datasets.generator import Generator, Streams
from bench.datasets.grid import Field, SpectralGrid
from bench.datasets.random_field import GaussianField, Initial
from bench.datasets.stepper import solve

ROUGHNESS = 1e-5


@dataclass(frozen=True, kw_only=True)
class Simulation(Generator):
    """An equation, its initial conditions, and a discretisation fine enough to converge."""

    equation: Equation
    initial: Initial = GaussianField()
    dims: int = 1
    frame_spacing: float = 0.2
    solver_points: int = 128
    steps_per_frame: int = 1
    graded_start: int = 0
    """How often the steps are halved towards time zero, for rough initial fields."""
    refinements: int = 0
    """How often a sample may move on to a finer grid, once it fills the modes of its own."""
    precision: torch.dtype = torch.float64
    out_of_distribution: "Simulation | None" = field(default=None, repr=False)

    def traits(self, frames: int) -> dict[str, Any]:
        return {
            "channels": self.equation.channels,
            "constant_channels": self.equation.constant_channels,
            "times": self.frame_spacing * np.arange(frames, dtype=float),
            "periodic": True,
            "homogeneous": self.equation.homogeneous,
        }

    def solve(self, streams: Streams, frames: int, points: int) -> Block:
        grid = SpectralGrid(points=self.solver_points, dims=self.dims)
        initial = self.initial.draw(streams, grid).to(self.precision)
        solution = self.evolve(initial, frames, points).numpy()
        evolving = len(self.equation.channels)
        return Block(solution[:, :, :evolving], solution[:, 0, evolving:])

    def evolve(self, initial: Field, frames: int, points: int) -> Tensor:
        """Solve on the solver's grid, then sample `points` points per axis."""
        solution = solve(
            self.equation,
            initial,
            frames=frames,
            frame_spacing=self.frame_spacing,
            steps_per_frame=self.steps_per_frame,
            graded_start=self.graded_start,
        )
        grid = SpectralGrid(points=self.solver_points, dims=self.dims)
        sampled = torch.stack([grid.interpolate(f, points).float() for f in solution.unbind(1)], 1)
        if self.refinements:
            rough = ~(grid.roughness(solution[:, 1:]) < ROUGHNESS)
            for sample in rough.any(1).nonzero().flatten().tolist():
                last_good, finer = int(rough[sample].int().argmax()), self._refined()
                start = grid.interpolate(solution[sample, last_good, None], finer.solver_points)
                sampled[sample, last_good:] = finer.evolve(start, frames - last_good, points)[0]
        return sampled

    def _refined(self) -> "Simulation":
        return replace(
            self,
            solver_points=self.solver_points * 3 // 2,
            steps_per_frame=math.ceil(self.steps_per_frame * 3 / 2),
            refinements=self.refinements - 1,
        )
