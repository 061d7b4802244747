"""The frame that FNO, WNO and their relatives share."""

from collections.abc import Iterable

from torch import nn

from bench.models.layers.pointwise import Frames, Hidden, Lifting, Projection
from bench.models.problem import Problem


class OperatorStack(nn.Module):
    """A lifting, blocks with GELU between them, and a projection."""

    def __init__(
        self,
        problem: Problem,
        blocks: Iterable[nn.Module],
        *,
        width: int,
        projection_width: int,
        coordinates: bool,
    ) -> None:
        super().__init__()
        self.lifting = Lifting(problem, width, coordinates=coordinates)
        self.blocks = nn.ModuleList(blocks)
        self.activation: nn.Module = nn.GELU()
        self.projection = Projection(problem, width, projection_width, nn.GELU())

    def forward(self, history: Frames) -> Frames:
        return self.operate(self.lifting(history))

    def operate(self, field: Hidden) -> Frames:
        for index, block in enumerate(self.blocks):
            field = block(self.activation(field) if index else field)
        frames: Frames = self.projection(field)
        return frames
