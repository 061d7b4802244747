"""FNO's block. Few modes are kept, so the transforms are cheaper as matrices than as FFTs."""

import math
from functools import cache

import torch
from torch import Tensor, nn

from bench.models.layers.initial import mixing_matrices
from bench.models.layers.pointwise import Hidden
from bench.models.layers.product import Linear, add_product, product
from bench.models.problem import UnsupportedGrid


class FourierBlock(nn.Module):
    """skip(v) + a complex width x width matrix applied to each low mode, in any dimension.

    The first axis keeps the modes 0 to `modes` - 1, and each other axis -`modes` to `modes` - 1.
    """

    def __init__(self, grid: tuple[int, ...], *, width: int, modes: int, gain: float) -> None:
        super().__init__()
        check_modes(grid, modes)
        self.modes = modes
        # Shaped (mode, real and imaginary part, in, out).
        kept = modes * (2 * modes) ** (len(grid) - 1)
        self.weights = mixing_matrices(kept, 2, width=width, gain=gain)
        self.skip = Linear(width, width)

    def forward(self, field: Hidden) -> Hidden:
        *grid, batch, width = field.shape
        (analysis, synthesis), *others = _matrices(
            tuple(grid), self.modes, field.dtype, field.device
        )
        spectrum = product(analysis, field.reshape(grid[0], -1))
        # Each stage reads (modes so far, parts and axis, the rest), so nothing is transposed.
        groups = self.modes
        for matrix, _ in others:
            spectrum = _each(matrix, spectrum, groups)
            groups *= 2 * self.modes
        # z (a + ib) is one real product: (z, iz) side by side, times a above b.
        real, imaginary = spectrum.view(groups, 2, batch, width).unbind(1)
        turned = torch.stack([-imaginary, real], dim=1)
        both = torch.cat([spectrum.view_as(turned), turned], dim=-1)
        spectrum = product(both.flatten(1, 2), self.weights.flatten(1, 2))
        for _, matrix in reversed(others):
            groups //= 2 * self.modes
            spectrum = _each(matrix, spectrum, groups)
        return add_product(self.skip(field), synthesis, spectrum.view(synthesis.shape[1], -1))


def check_modes(grid: tuple[int, ...], modes: int) -> None:
    most = min([grid[0] // 2 + 1, *(points // 2 for points in grid[1:])])
    if modes > most:
        raise UnsupportedGrid(f"the grid holds at most {most} modes, not {modes}", modes=most)


def _each(matrix: Tensor, spectrum: Tensor, groups: int) -> Tensor:
    return product(matrix.expand(groups, -1, -1), spectrum.view(groups, matrix.shape[1], -1))


@cache
def _matrices(
    grid: tuple[int, ...], modes: int, dtype: torch.dtype, device: torch.device
) -> list[tuple[Tensor, ...]]:
    """Return each axis's analysis and synthesis, as real matrices."""
    check_modes(grid, modes)
    pairs = []
    with torch.inference_mode(False), torch.device("cpu"):
        parts = torch.tensor([1, 1j])
        for axis, points in enumerate(grid):
            mode = torch.arange(-modes if axis else 0, modes, dtype=torch.float64)[:, None, None]
            waves = torch.exp(2j * math.pi * mode * torch.arange(points) / points)
            forward = waves.conj() * (parts if axis else parts[:1])[:, None]
            backward = waves * parts[:, None] / points
            if axis:
                synthesis = torch.cat([backward.real, backward.imag], dim=-1)
            else:
                # Each of these modes stands for its conjugate too, but for the mean and Nyquist.
                synthesis = backward.real * (2 - (2 * mode % points == 0).double())
            analysis = torch.stack([forward.real, forward.imag], dim=1)
            pair = analysis.flatten(2).flatten(0, 1), synthesis.flatten(0, 1).T
            pairs.append(tuple(matrix.contiguous().to(device, dtype) for matrix in pair))
    return pairs
