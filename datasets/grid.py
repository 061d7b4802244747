"""A periodic grid on the unit interval or square, and calculus on its Fourier modes."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from jaxtyping import Complex, Float
from torch import Tensor

Field = Float[Tensor, "sample channel *space"]
Spectrum = Complex[Tensor, "sample channel *mode"]


@dataclass(frozen=True, kw_only=True)
class SpectralGrid:
    """`points` distinct points along each of `dims` axes of length one, in float64."""

    points: int
    dims: int = 1

    @cached_property
    def wavenumbers(self) -> Float[Tensor, "axis *mode"]:
        full = torch.fft.fftfreq(self.points, 1 / self.points, dtype=torch.float64)
        half = torch.fft.rfftfreq(self.points, 1 / self.points, dtype=torch.float64)
        axes = torch.meshgrid(*[full] * (self.dims - 1), half, indexing="ij")
        return 2 * math.pi * torch.stack(axes)

    @cached_property
    def laplacian(self) -> Tensor:
        return -self.wavenumbers.square().sum(0)

    @cached_property
    def derivative(self) -> Tensor:
        """The sum of the first derivatives along all axes: d/dx in 1D."""
        # A real field has no derivative at the Nyquist mode.
        resolved = self.wavenumbers.abs() < math.pi * (self.points - 0.5)
        return 1j * (self.wavenumbers * resolved).sum(0)

    def to_spectrum(self, field: Field) -> Spectrum:
        spectrum: Spectrum = torch.fft.rfftn(field, dim=tuple(range(-self.dims, 0)))
        return spectrum

    def to_field(self, spectrum: Spectrum) -> Field:
        field: Field = torch.fft.irfftn(spectrum, s=(self.points,) * self.dims)
        return field

    def roughness(self, fields: Tensor) -> Float[Tensor, "sample time"]:
        """Return the share of each frame's norm in the finest tenth of the modes of any axis."""
        finest = (self.wavenumbers.abs() > 0.9 * math.pi * self.points).any(0)
        power = torch.view_as_real(self.to_spectrum(fields)).square().sum(-1)
        return ((power * finest).flatten(2).sum(2) / power.flatten(2).sum(2)).sqrt()

    def interpolate(self, field: Tensor, points: int) -> Tensor:
        """Evaluate the field's Fourier series at `points` points per axis. Nothing is filtered."""
        stride = math.ceil(self.points / points)
        for _ in range(self.dims):
            field = field.movedim(-self.dims, -1)
            if stride * points > self.points:
                spectrum = torch.fft.rfft(field, norm="forward")
                if self.points % 2 == 0:
                    # On the finer grid the Nyquist mode gains a conjugate.
                    spectrum[..., -1] /= 2
                field = torch.fft.irfft(spectrum, n=stride * points, norm="forward")
            field = field[..., ::stride]
        return field
