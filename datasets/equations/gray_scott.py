"""The Gray-Scott reaction-diffusion equations."""

from dataclasses import dataclass

import torch
from torch import Tensor

from bench.datasets.equations.base import NonlinearEquation
from bench.datasets.grid import SpectralGrid, Spectrum


@dataclass(frozen=True, kw_only=True)
class GrayScott(NonlinearEquation):
    """u_t = 2 d laplacian u - u v^2 + feed (1 - u); v_t = d laplacian v + u v^2 - (feed + kill) v.

    The diffusivity d is that of the unit square: 1e-5 on a square of side 0.4.
    """

    feed: float
    kill: float
    diffusivity: float = 1e-5 / 0.4**2

    channels = ("u", "v")

    def linear(self, grid: SpectralGrid) -> Tensor:
        diffusion = self.diffusivity * grid.laplacian
        return torch.stack([2 * diffusion - self.feed, diffusion])

    def nonlinear(self, state: Spectrum, grid: SpectralGrid) -> Spectrum:
        u, v = grid.to_field(state).unbind(1)
        reaction = grid.to_spectrum((u * v).mul_(v))
        # v's decay nearly cancels its growth. Stepped together, they err twenty times less.
        growth = reaction.sub(state[:, 1], alpha=self.feed + self.kill)
        slope = torch.stack([-reaction, growth], dim=1)
        slope.flatten(2)[:, 0, 0] += self.feed * grid.points**grid.dims
        return slope
