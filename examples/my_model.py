"""A model for `--plugin`. docs/your-own-model.md walks through it."""

import torch
from torch import nn

import bench


@bench.register_model("my_model", dims=(1, 2), predicts_change=True)
class MyModel(nn.Module):
    """Dilated convolutions between a lifting and a projection."""

    def __init__(self, problem: bench.Problem, width: int = 32, depth: int = 4) -> None:
        super().__init__()
        conv = (nn.Conv1d, nn.Conv2d)[problem.dims - 1]
        edges = "circular" if problem.periodic else "zeros"
        self.frames = problem.output_frames
        self.lifting = conv(problem.input_frames * problem.input_channels, width, 1)
        self.blocks = nn.ModuleList(
            conv(width, width, 3, 1, "same", 2**level, padding_mode=edges) for level in range(depth)
        )
        self.projection = conv(width, problem.output_frames * problem.output_channels, 1)

    def forward(self, history: torch.Tensor) -> torch.Tensor:
        field = self.lifting(history.flatten(1, 2))
        for block in self.blocks:
            field = field + nn.functional.gelu(block(field))
        return self.projection(field).unflatten(1, (self.frames, -1))
