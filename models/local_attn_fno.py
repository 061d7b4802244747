"""LocalAttnFNO (Masliaev et al.): windowed attention between the lifting and the Fourier blocks."""

from torch import nn

from bench.models.fno import FNO
from bench.models.layers.attention import TransformerLayer
from bench.models.layers.pointwise import Frames
from bench.models.problem import Problem
from bench.models.sizes import Depth, Gain, Width


class LocalAttnFNO(FNO):
    """A point attends to those within `reach` along one axis. The layers take the axes in turn."""

    def __init__(
        self,
        problem: Problem,
        width: Width = 64,
        blocks: Depth = 4,
        modes: Width = 64,
        attention_layers: Depth = 2,
        heads: Depth = 4,
        reach: Width = 63,
        norm_first: bool = False,
        projection_width: Width = 128,
        coordinates: bool = True,
        spectral_gain: Gain = 0,
    ) -> None:
        super().__init__(
            problem, width, blocks, modes, projection_width, coordinates, spectral_gain
        )
        self.attention = nn.ModuleList(
            TransformerLayer(
                width, heads=heads, hidden=2 * width, norm_first=norm_first, reach=reach
            )
            for _ in range(attention_layers)
        )

    def forward(self, history: Frames) -> Frames:
        field = self.lifting(history)
        for index, layer in enumerate(self.attention):
            axis = index % (field.ndim - 2)
            lines = field.movedim(axis, -2)
            field = layer(lines.flatten(0, -3)).view(lines.shape).movedim(-2, axis)
        return self.operate(field.contiguous())
