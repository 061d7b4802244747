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

# The projection's wide layer is worked through in parts of this size, which stay in a CPU's cache.
CACHED_VALUES = 2**20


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
        self.rows_at_once = max(256, CACHED_VALUES // hidden)
        self.layers = nn.Sequential(Linear(width, hidden), activation, Linear(hidden, outputs))

    def forward(self, hidden: Hidden) -> Frames:
        rows = hidden.flatten(0, -2)
        if rows.is_cpu and len(rows) > 2 * self.rows_at_once:
            rows = torch.cat([self.layers(part) for part in rows.split(self.rows_at_once)])
        else:
            rows = self.layers(rows)
        frames: Frames = rows.view(*hidden.shape[:-1], -1).movedim((-2, -1), (0, 1))
        return torch.unflatten(frames, 1, self.shape)
