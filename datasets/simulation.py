"""Data made by solving an equation from random initial fields."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch

from bench.datasets.dataset import Dataset, Split
from bench.datasets.equations.base import Equation
from bench.datasets.grid import SpectralGrid
from bench.datasets.random_field import GaussianField, RandomField
from bench.datasets.stepper import solve

# Whole batches are always solved, so not even rounding depends on how many samples are asked for.
BATCH = 50


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """An equation, its initial conditions, and a discretisation fine enough to converge."""

    equation: Equation
    initial: RandomField = GaussianField()
    dims: int = 1
    frame_spacing: float = 0.2
    solver_points: int = 128
    steps_per_frame: int = 1

    def generate(
        self, name: str, *, split: Split, samples: int, frames: int, points: int, seed: int
    ) -> Dataset:
        """Solve in float64 on the solver's grid, then sample `points` points per axis."""
        grid = SpectralGrid(points=self.solver_points, dims=self.dims)
        stream = zlib.crc32(f"{name}/{split}".encode())
        batches = []
        for start in range(0, samples, BATCH):
            streams = [np.random.default_rng([seed, stream, start + i]) for i in range(BATCH)]
            solution = solve(
                self.equation,
                self.initial.draw(streams, grid),
                frames=frames,
                frame_spacing=self.frame_spacing,
                steps_per_frame=self.steps_per_frame,
            )
            if not solution.isfinite().all():
                raise ArithmeticError(f"{name} blew up; raise its steps_per_frame or solver_points")
            batches.append(grid.interpolate(solution[: samples - start], points).float())
        return Dataset(
            name=name,
            fields=torch.cat(batches).numpy(),
            frame_spacing=self.frame_spacing,
            periodic=True,
            source=f"regenerated: {self!r}, {split} split, seed {seed}",
        )
