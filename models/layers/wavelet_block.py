"""The expert wavelet block of m-PhOeNIX. With one expert and no gate it is WNO's block."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Literal

import torch
from jaxtyping import Float
from torch import Tensor, nn

from bench.models.layers.initial import mixing_matrices
from bench.models.layers.pointwise import Hidden
from bench.models.layers.product import Linear, product
from bench.models.layers.wavelets import Padding, wavelet_matrices

ExpertWeights = Float[Tensor, "expert batch width"]
Mixing = Literal["coefficient", "bands"]

# Level 4 on the paper's 257 points leaves about this many cells.
COARSE_CELLS = 16


class WaveletBlock(nn.Module):
    """skip(v) + the sum over experts of gate * synthesise(mix(analyse(v))), before the activation.

    With `mixing="coefficient"`, as published, each coefficient has its own width x width matrix.
    That kernel is symmetric in space, so one block cannot form a first derivative. With "bands" an
    expert has one matrix for all positions, which also maps details to approximations and back.
    """

    analysis: Tensor
    synthesis: Tensor
    expert_of_coefficient: Tensor

    def __init__(
        self,
        wavelets: Sequence[str],
        *,
        points: int,
        width: int,
        level: int | None,
        padding: Padding,
        mixing: Mixing = "coefficient",
        gain: float = 0,
    ) -> None:
        super().__init__()
        level = level or max(1, round(math.log2(points / COARSE_CELLS)))
        if 2**level > points:
            deepest = points.bit_length() - 1
            raise ValueError(f"level {level} is too deep for {points} points; at most {deepest}")
        if mixing == "bands" and padding != "periodic":
            raise ValueError('mixing "bands" needs padding "periodic"')
        pairs = [wavelet_matrices(w, points=points, level=level, padding=padding) for w in wavelets]
        analyses, syntheses = zip(*pairs, strict=True)
        fixed = {
            "analysis": torch.cat(analyses),
            "synthesis": torch.cat(syntheses, dim=1),
            "expert_of_coefficient": torch.block_diag(*[torch.ones(len(a), 1) for a in analyses]),
        }
        for name, matrix in fixed.items():
            matrix = matrix.to(torch.get_default_device(), torch.get_default_dtype())
            self.register_buffer(name, matrix.contiguous(), persistent=False)
        groups = 2 * len(wavelets) if mixing == "bands" else len(self.analysis)
        matrices = partial(mixing_matrices, groups, width=width, gain=gain)
        self.within_band = matrices()
        self.across_bands = matrices() if mixing == "bands" else None
        self.skip = Linear(width, width)

    def forward(self, field: Hidden, gate: ExpertWeights | None = None) -> Hidden:
        points, _, width = field.shape
        coefficients = product(self.analysis, field.view(points, -1))
        mixed = self._mix(coefficients.view(len(self.within_band), -1, width)).view_as(coefficients)
        if gate is not None:
            mixed = mixed * product(self.expert_of_coefficient, gate.flatten(1))
        return product(self.synthesis, mixed, plus=self.skip(field).view(points, -1)).view_as(field)

    def _mix(self, groups: Tensor) -> Tensor:
        mixed = torch.bmm(groups, self.within_band)
        if self.across_bands is None:
            return mixed
        other_band = groups.unflatten(0, (-1, 2)).flip(1).view_as(groups)
        return mixed.baddbmm_(other_band, self.across_bands)
