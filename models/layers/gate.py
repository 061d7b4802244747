"""m-PhOeNIX's context gate."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from jaxtyping import Int
from torch import Tensor, nn

from bench.models.layers.mish import Mish
from bench.models.layers.pointwise import Hidden
from bench.models.layers.product import product
from bench.models.layers.wavelet_block import ExpertWeights

Labels = Int[Tensor, " batch"]

# Logits must move by several units to pick an expert, far more than any other weight moves.
EMBEDDING_GAIN = 10


class Gate(nn.Module):
    """One network, shared by the channels, from a channel's field and the label to its softmax.

    `channel_embedding` adds a learned logit for each task, expert and channel. Without it the gate
    can tell channels apart only by their fields.
    """

    def __init__(
        self,
        *,
        points: int,
        width: int,
        experts: int,
        tasks: int,
        layers: Sequence[int],
        channel_embedding: bool,
    ) -> None:
        super().__init__()
        sizes = pairwise([points, *layers, experts])
        self.layers = nn.ModuleList(_ColumnLinear(*size) for size in sizes)
        self.label = nn.Parameter(torch.zeros(tasks, layers[0]))
        self.activation = Mish()
        # Row 0 is common to all tasks, so that a new label starts from what the others share.
        self.embedding = (
            nn.Parameter(torch.zeros(1 + tasks, experts, width)) if channel_embedding else None
        )

    def forward(self, field: Hidden, task: Labels) -> ExpertWeights:
        first, *others = self.layers
        logits: Tensor = first(field) + self.label[task].T[..., None]
        for layer in others:
            logits = layer(self.activation(logits))
        if self.embedding is not None:
            learned = self.embedding[0] + self.embedding[1 + task]
            logits = logits.add(learned.transpose(0, 1), alpha=EMBEDDING_GAIN)
        return logits.softmax(dim=0)


class _ColumnLinear(nn.Linear):
    """Acts on the first axis, which is where a field keeps its points."""

    def forward(self, input: Tensor) -> Tensor:
        columns = product(self.weight, input.flatten(1)) + self.bias[:, None]
        return columns.view(-1, *input.shape[1:])
