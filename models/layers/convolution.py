"""Convolutions in any dimension, and the layout (batch, channel, *space) that they want."""

from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn

from bench.models.layers.pointwise import Hidden
from bench.models.problem import Problem

Image = Float[Tensor, "batch channel *space"]


def convolution(
    problem: Problem, inputs: int, outputs: int, size: int = 3, *, wrap: bool, **options: Any
) -> nn.Module:
    """Return a convolution that keeps the grid. With `wrap` a periodic grid is padded as such."""
    options.setdefault("padding", size // 2)
    options["padding_mode"] = "circular" if wrap and problem.periodic else "zeros"
    layer = (nn.Conv1d, nn.Conv2d, nn.Conv3d)[problem.dims - 1]
    return layer(inputs, outputs, size, **options)


def to_image(field: Hidden) -> Image:
    """In 2D the channels stay last in memory, which convolutions then need not rearrange."""
    layout = torch.channels_last if field.ndim == 4 else torch.contiguous_format
    return field.movedim((-2, -1), (0, 1)).contiguous(memory_format=layout)


def from_image(image: Image) -> Hidden:
    return image.movedim((0, 1), (-2, -1)).contiguous()


def pad_to_multiple(image: Tensor, problem: Problem, multiple: int) -> Tensor:
    """Lengthen the last `problem.dims` axes at their far ends."""
    amounts = [amount for n in reversed(problem.grid) for amount in (0, -n % multiple)]
    if not any(amounts):
        return image
    rows = image.flatten(0, -problem.dims - 1)[None]
    padded = nn.functional.pad(rows, amounts, "circular" if problem.periodic else "replicate")
    return padded.view(*image.shape[: -problem.dims], *padded.shape[2:])


def crop(image: Tensor, grid: tuple[int, ...]) -> Tensor:
    for axis, points in enumerate(grid, start=-len(grid)):
        image = image.narrow(axis, 0, points)
    return image
