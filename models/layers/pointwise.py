"""The lifting and projection that operators share.

Between the two, a field is laid out as (*space, batch, channel). Transforms over space and maps
over channels are then both plain matrix products, with no copy in between.
"""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from bench.models.layers.positions import coordinates_of
from bench.models.layers.product import Linear
from bench.models.problem import Problem

Frames = Float[Tensor, "batch frame channel *space"]
Hidden = Float[Tensor, "*space batch width"]


class Lifting(nn.Module):
    """A linear map from each point's input frames and coordinates to `width` channels."""

    def __init__(self, problem: Problem, width: int, *, coordinates: bool) -> None:
        super().__init__()
        self.coordinates = coordinates
        inputs = problem.input_frames * problem.input_channels
        self.linear = Linear(inputs + coordinates * problem.dims, width)

    def forward(self, history: Frames) -> Hidden:
        inputs = history.flatten(1, 2).movedim((0, 1), (-2, -1))
        if self.coordinates:
            *space, batch, _ = inputs.shape
            positions = coordinates_of(tuple(space), inputs)
            inputs = torch.cat([inputs, positions[..., None, :].expand(*space, batch, -1)], dim=-1)
        hidden: Hidden = self.linear(inputs.contiguous())
        return hidden


class Projection(nn.Module):
    """A two-layer map from each point's channels to its output frames."""

    def __init__(self, problem: Problem, width: int, hidden: int, activation: nn.Module) -> None:
        super().__init__()
        self.shape = (problem.output_frames, problem.output_channels)
        outputs = problem.output_frames * problem.output_channels
        self.layers = nn.Sequential(Linear(width, hidden), activation, Linear(hidden, outputs))

    def forward(self, hidden: Hidden) -> Frames:
        frames: Frames = self.layers(hidden).movedim((-2, -1), (0, 1)).unflatten(1, self.shape)
        return frames
