"""Initial conditions that are not one Gaussian field."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from bench.datasets.generator import Streams
from bench.datasets.grid import Field, SpectralGrid
from bench.datasets.random_field import GaussianField, Initial


@dataclass(frozen=True, kw_only=True)
class VariedField(Initial):
    """A Gaussian field whose size and length scale are drawn uniformly for each sample."""

    sigma: tuple[float, float]
    length_scale: tuple[float, float]

    def draw(self, streams: Streams, grid: SpectralGrid) -> Field:
        fields = [
            GaussianField(sigma=s.uniform(*self.sigma), length_scale=s.uniform(*self.length_scale))
            for s in streams
        ]
        return torch.cat([f.draw([s], grid) for f, s in zip(fields, streams, strict=True)])


@dataclass(frozen=True, kw_only=True)
class WithVelocity(Initial):
    """A field, and a velocity as its second channel."""

    field: GaussianField = GaussianField()
    velocity: GaussianField = GaussianField(sigma=0.05, length_scale=0.25)

    def draw(self, streams: Streams, grid: SpectralGrid) -> Field:
        return torch.cat([part.draw(streams, grid) for part in (self.field, self.velocity)], dim=1)


@dataclass(frozen=True, kw_only=True)
class Patches(Initial):
    """Gray-Scott's resting state (1, 0), with (0.4, 0.3) where a random field exceeds `level`."""

    length_scale: float = 0.1
    level: float = 1

    def draw(self, streams: Streams, grid: SpectralGrid) -> Field:
        smooth = GaussianField(length_scale=self.length_scale)
        # Cut on a grid of their own, the patches are the same function on every finer one.
        own = SpectralGrid(points=2 * smooth.highest_mode + 1, dims=grid.dims)
        field = smooth.draw(streams, own)
        deviation, mean = torch.std_mean(field, dim=(-2, -1), keepdim=True, correction=0)
        patches = torch.sigmoid(3 * ((field - mean) / deviation - self.level))
        patches = own.interpolate(patches, grid.points)
        return torch.cat([1 - 0.6 * patches, 0.3 * patches], dim=1)


@dataclass(frozen=True, kw_only=True)
class SineWaves(Initial):
    """PDEBench's 1D fields: two sines, sometimes folded or windowed, on its cell centres.

    Between the centres, the field is the Fourier series through them.
    """

    unit_range: bool = False
    cells: int = 1024

    def draw(self, streams: Streams, grid: SpectralGrid) -> Field:
        fields = torch.from_numpy(np.stack([self._one(stream) for stream in streams]))
        return SpectralGrid(points=self.cells).interpolate(fields[:, None], grid.points)

    def _one(self, stream: np.random.Generator) -> np.ndarray:
        x = (np.arange(self.cells) + 0.5) / self.cells
        # A mode that is not drawn leaves a constant, and one drawn twice has twice its wavenumber.
        modes = np.arange(1, 5) * np.bincount(stream.integers(4, size=2), minlength=4)
        amplitudes, phases = stream.uniform(size=4), stream.uniform(0, 2 * math.pi, size=4)
        u = np.sin(2 * math.pi * np.outer(x / (x[-1] - x[0]), modes) + phases) @ amplitudes
        if stream.random() < 0.1:
            u = np.abs(u)
        u *= stream.choice([-1, 1])
        if stream.random() < 0.1:
            left, right = stream.uniform(0.1, 0.45), stream.uniform(0.55, 0.9)
            u *= (np.tanh((x - left) / 0.01) - np.tanh((x - right) / 0.01)) / 2
        field: np.ndarray = (u - u.min()) / np.ptp(u) if self.unit_range else u
        return field
