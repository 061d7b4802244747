"""Random initial conditions."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bench.datasets.generator import Streams
from bench.datasets.grid import Field, SpectralGrid


class Initial(ABC):
    """Random initial fields. A random stream gives the same function on every grid."""

    @abstractmethod
    def draw(self, streams: Streams, grid: SpectralGrid) -> Field: ...


class RandomField(Initial):
    """A stationary Gaussian field."""

    @property
    @abstractmethod
    def highest_mode(self) -> int: ...

    @abstractmethod
    def variance(self, grid: SpectralGrid) -> Tensor:
        """Return the variance of each Fourier coefficient."""

    def draw(self, streams: Streams, grid: SpectralGrid) -> Field:
        own = SpectralGrid(points=2 * self.highest_mode + 1, dims=grid.dims)
        shape = (1,) + (own.points,) * own.dims
        noise = torch.from_numpy(np.stack([stream.standard_normal(shape) for stream in streams]))
        power = own.points**own.dims * self.variance(own)
        return own.interpolate(own.to_field(power.sqrt() * own.to_spectrum(noise)), grid.points)


@dataclass(frozen=True, kw_only=True)
class GaussianField(RandomField):
    """The periodised covariance sigma^2 exp(-r^2 / (2 length_scale^2))."""

    sigma: float = 0.1
    length_scale: float = 0.1

    @property
    def highest_mode(self) -> int:
        # Beyond it the amplitudes are below float64's rounding.
        return math.ceil(2 / self.length_scale)

    def variance(self, grid: SpectralGrid) -> Tensor:
        volume: float = (math.sqrt(2 * math.pi) * self.length_scale) ** grid.dims
        return self.sigma**2 * volume * torch.exp(self.length_scale**2 * grid.laplacian / 2)


@dataclass(frozen=True, kw_only=True)
class MaternField(RandomField):
    """The covariance scale^2 (-laplacian + tau^2)^-alpha, with the mean over space removed."""

    scale: float = math.sqrt(2) * 7**1.5
    tau: float = 7
    alpha: float = 2.5
    highest_mode: int = 31

    def variance(self, grid: SpectralGrid) -> Tensor:
        variance: Tensor = self.scale**2 * (self.tau**2 - grid.laplacian) ** -self.alpha
        return variance * (grid.laplacian != 0)
