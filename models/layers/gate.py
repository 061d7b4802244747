"""m-PhOeNIX's context gate."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from jaxtyping import Int
from torch import Tensor, nn

from bench.models.layers.convolution import convolution, from_image, to_image
from bench.models.layers.mish import Mish
from bench.models.layers.pointwise import Hidden
from bench.models.layers.product import product
from bench.models.layers.resolution import subsample
from bench.models.layers.wavelet_block import ExpertWeights
from bench.models.problem import Problem

Labels = Int[Tensor, " batch"]

# Logits must move by several units to pick an expert, far more than any other weight moves.
EMBEDDING_GAIN = 10
# In 2D, three convolutions first bring each channel from 64 x 64 to 16 x 16.
STRIDES = (2, 2, 1)


class Gate(nn.Module):
    """One network, shared by the channels, from a channel's field and the label to its softmax.

    `channel_embedding` adds a learned logit for each task, expert and channel. Without it the gate
    can tell channels apart only by their fields.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        width: int,
        experts: int,
        layers: Sequence[int],
        channel_embedding: bool,
    ) -> None:
        super().__init__()
        self.grid, tasks, points = problem.grid, problem.tasks, problem.grid[0]
        self.reduce = nn.Sequential()
        if problem.dims == 2:
            points = math.prod(math.ceil(n / math.prod(STRIDES)) for n in problem.grid)
            for stride in STRIDES:
                layer = convolution(problem, width, width, 5, wrap=False, stride=stride)
                self.reduce.extend([layer, Mish()])
        sizes = pairwise([points, *layers, experts])
        self.layers = nn.ModuleList(_ColumnLinear(*size) for size in sizes)
        self.label = nn.Parameter(torch.zeros(tasks, layers[0]))
        self.activation = Mish()
        # Row 0 is common to all tasks, so that a new label starts from what the others share.
        self.embedding = (
            nn.Parameter(torch.zeros(1 + tasks, experts, width)) if channel_embedding else None
        )

    def forward(self, field: Hidden, task: Labels) -> ExpertWeights:
        field = subsample(field, self.grid)
        if self.reduce:
            field = from_image(self.reduce(to_image(field))).flatten(0, 1)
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
        columns = product(self.weight, input.flatten(1)).add_(self.bias[:, None])
        return columns.view(-1, *input.shape[1:])
