"""Random initial conditions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from bench.datasets.grid import Field, SpectralGrid


@dataclass(frozen=True, kw_only=True)
class GaussianField:
    """A Gaussian field with the periodised covariance sigma^2 exp(-r^2 / (2 length_scale^2))."""

    sigma: float = 0.1
    length_scale: float = 0.1

    def draw(self, streams: Sequence[np.random.Generator], grid: SpectralGrid) -> Field:
        """Draw one field per stream. A stream gives the same function on every grid."""
        # Beyond mode 2 / length_scale the amplitudes are below float64's rounding.
        own = SpectralGrid(points=2 * math.ceil(2 / self.length_scale) + 1, dims=grid.dims)
        shape = (1,) + (own.points,) * own.dims
        noise = torch.from_numpy(np.stack([stream.standard_normal(shape) for stream in streams]))
        volume = (math.sqrt(2 * math.pi) * self.length_scale * own.points) ** own.dims
        power = self.sigma**2 * volume * torch.exp(self.length_scale**2 * own.laplacian / 2)
        return own.interpolate(own.to_field(power.sqrt() * own.to_spectrum(noise)), grid.points)
