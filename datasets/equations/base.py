"""What the stepper needs to know about an equation."""

from abc import ABC, abstractmethod
from typing import ClassVar

from torch import Tensor

from bench.datasets.grid import SpectralGrid, Spectrum


class Equation(ABC):
    """u_t = L u, where L is diagonal in Fourier space. The stepper solves this exactly."""

    channels: ClassVar[tuple[str, ...]] = ("u",)
    constant_channels: ClassVar[tuple[str, ...]] = ()
    """Inputs that never change. In the state they follow the other channels."""

    @abstractmethod
    def linear(self, grid: SpectralGrid) -> Tensor:
        """Return the Fourier symbol of L."""

    @property
    def homogeneous(self) -> bool:
        """Whether a shifted solution is a solution too. A fixed forcing would prevent that."""
        return True

    def to_state(self, initial: Spectrum) -> Spectrum:
        """Return the variables that are stepped, where they differ from the observed field."""
        return initial

    def observe(self, state: Spectrum) -> Spectrum:
        """Return the observed field; the inverse of `to_state`."""
        return state


class NonlinearEquation(Equation):
    """u_t = L u + N(u)."""

    @abstractmethod
    def nonlinear(self, state: Spectrum, grid: SpectralGrid) -> Spectrum:
        """Return the spectrum of N(u)."""
