"""The expert wavelet block of m-PhOeNIX. With one expert and no gate it is WNO's block."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

import torch
from jaxtyping import Float
from torch import Tensor, nn

from bench.models.layers.dual_tree import DualTreeTransform
from bench.models.layers.fixed import register_fixed
from bench.models.layers.initial import mixing_matrices
from bench.models.layers.pointwise import Hidden
from bench.models.layers.product import Linear, product
from bench.models.layers.resolution import refine, subsample
from bench.models.layers.wavelets import Padding, WaveletTransform
from bench.models.problem import Problem

ExpertWeights = Float[Tensor, "expert batch width"]
Mixing = Literal["coefficient", "bands"]

# By dimension: the cells per axis that the paper's level 4 leaves of 257, and of 64 x 64, points.
COARSE_CELLS = {1: 16, 2: 4}


class WaveletBlock(nn.Module):
    """skip(v) + the sum over experts of gate * synthesise(mix(analyse(v))), before the activation.

    With `mixing="coefficient"`, as published, each coefficient has its own width x width matrix.
    That kernel is symmetric in space, so one block cannot form a first derivative. With "bands" an
    expert has one matrix for all positions, which also maps details to approximations and back.

    On a grid twice as fine the transform gains a level. The added level interpolates, whatever the
    expert, so each coefficient keeps the place and meaning with which it was trained.
    """

    expert_of_coefficient: Tensor

    def __init__(
        self,
        wavelets: Sequence[str],
        problem: Problem,
        *,
        width: int,
        level: int | None,
        padding: Padding,
        mixing: Mixing,
        gain: float,
    ) -> None:
        super().__init__()
        self.grid, self.periodic, self.wavelets = problem.grid, problem.periodic, wavelets
        self.level = level or max(1, round(math.log2(min(self.grid) / COARSE_CELLS[problem.dims])))
        self.transform = _transform(wavelets, problem, self.level, padding)
        if mixing == "bands" and padding != "periodic":
            raise ValueError('mixing "bands" needs padding "periodic"')
        counts = self.transform.coefficients
        membership = torch.block_diag(*[torch.ones(count, 1, device="cpu") for count in counts])
        register_fixed(self, expert_of_coefficient=membership)
        groups = 2 * len(wavelets) if mixing == "bands" else sum(counts)
        matrices = partial(mixing_matrices, groups, width=width, gain=gain)
        self.within_band = matrices()
        self.across_bands = matrices() if mixing == "bands" else None
        self.skip = Linear(width, width)

    def forward(self, field: Hidden, gate: ExpertWeights | None = None) -> Hidden:
        coarse = subsample(field, self.grid)
        coefficients = self.transform.analyse(coarse)
        groups = coefficients.view(len(self.within_band), -1, field.shape[-1])
        mixed = self._mix(groups).view_as(coefficients)
        if gate is not None:
            mixed = mixed * product(self.expert_of_coefficient, gate.flatten(1))
        skipped: Hidden = self.skip(field)
        if coarse.shape == field.shape:
            return self.transform.synthesise(mixed, skipped)
        integral = self.transform.synthesise(mixed, skipped.new_zeros(coarse.shape))
        return skipped + refine(integral, field.shape[:-2], periodic=self.periodic)

    def _mix(self, groups: Tensor) -> Tensor:
        if self.across_bands is None:
            return product(groups, self.within_band)
        other_band = groups.unflatten(0, (-1, 2)).flip(1).view_as(groups)
        return product(groups, self.within_band).add_(product(other_band, self.across_bands))


def _transform(
    wavelets: Sequence[str], problem: Problem, level: int, padding: Padding
) -> WaveletTransform | DualTreeTransform:
    points = min(problem.grid)
    if 2**level > points:
        deepest = points.bit_length() - 1
        raise ValueError(f"level {level} is too deep for {points} points; at most {deepest}")
    if problem.dims == 1:
        return WaveletTransform(wavelets, points, level, padding)
    if padding != "symmetric":
        raise ValueError('the 2D transform has only the padding "symmetric"')
    return DualTreeTransform(wavelets, problem.grid, level)
