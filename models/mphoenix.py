"""m-PhOeNIX: blocks of wavelet experts, chosen channel by channel by gates that know the task."""

from contextlib import ExitStack
from typing import Annotated

import torch
from jaxtyping import Float
from pydantic import Field
from torch import Tensor, nn

from bench.models.layers.dual_tree import DUAL_TREES
from bench.models.layers.gate import Gate, Labels
from bench.models.layers.mish import Mish
from bench.models.layers.pointwise import Frames, Lifting, Projection
from bench.models.layers.wavelet_block import Mixing, WaveletBlock
from bench.models.layers.wavelets import Padding
from bench.models.problem import Problem
from bench.models.sizes import Depth, Gain, Level, Width

DAUBECHIES = tuple(f"db{order}" for order in range(1, 39))


class MPhoenix(nn.Module):
    """The defaults are the paper's 1D architecture. The experts are db1, db2, ... or dual trees."""

    def __init__(
        self,
        problem: Problem,
        width: Width = 64,
        blocks: Depth = 4,
        experts: Depth = 10,
        level: Level | None = None,
        gate_layers: Annotated[tuple[Width, ...], Field(min_length=1)] = (256, 128, 64, 32),
        projection_width: Width = 128,
        coordinates: bool = True,
        padding: Padding = "symmetric",
        mixing: Mixing = "coefficient",
        channel_embedding: bool = False,
        expert_gain: Gain = 0,
    ) -> None:
        super().__init__()
        wavelets = DAUBECHIES if problem.dims == 1 else DUAL_TREES
        if experts > len(wavelets):
            raise ValueError(f"there are at most {len(wavelets)} experts, not {experts}")
        self.activation = Mish()
        self.lifting = Lifting(problem, width, coordinates=coordinates)
        self.blocks = nn.ModuleList(
            WaveletBlock(
                wavelets[:experts],
                problem,
                width=width,
                level=level,
                padding=padding,
                mixing=mixing,
                gain=expert_gain,
            )
            for _ in range(blocks)
        )
        self.gates = nn.ModuleList(
            Gate(
                problem,
                width=width,
                experts=experts,
                layers=gate_layers,
                channel_embedding=channel_embedding,
            )
            for _ in range(blocks)
        )
        self.projection = Projection(problem, width, projection_width, Mish())

    def forward(self, history: Frames, task: Labels) -> Frames:
        field = self.lifting(history)
        for block, gate in zip(self.blocks, self.gates, strict=True):
            field = self.activation(block(field, gate(field, task)))
        frames: Frames = self.projection(field)
        return frames

    def gate_probabilities(self, history: Frames, task: Labels) -> Float[Tensor, "gate expert"]:
        """Return each expert's weight, averaged over the samples and channels."""
        means: list[Tensor] = []
        with ExitStack() as hooks:
            for gate in self.gates:
                hook = gate.register_forward_hook(lambda _, __, out: means.append(out.mean((1, 2))))
                hooks.enter_context(hook)
            self(history, task)
        return torch.stack(means)
