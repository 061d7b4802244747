"""Convolution and batch normalisation on fields that are laid out as (*space, batch, channel)."""

import math

import torch
from torch import nn
from torch.nn.functional import conv2d

from bench.models.layers.convolution import from_image, to_image
from bench.models.layers.pointwise import Hidden


class Stencil(nn.Module):
    """A convolution three points wide that keeps the grid, with the weights of torch's."""

    def __init__(self, dims: int, inputs: int, outputs: int, *, wrap: bool, bias: bool) -> None:
        super().__init__()
        usual = (nn.Conv1d, nn.Conv2d)[dims - 1](inputs, outputs, 3, bias=bias)
        self.weight, self.bias, self.wrap = usual.weight, usual.bias, wrap

    def forward(self, field: Hidden) -> Hidden:
        dims = field.ndim - 2
        for axis in range(dims) if self.wrap else ():
            first, middle, last = field.split([1, field.shape[axis] - 2, 1], axis)
            field = torch.cat([last, first, middle, last, first], axis)
        padding = int(not self.wrap)
        if dims == 2:
            return from_image(conv2d(to_image(field), self.weight, self.bias, padding=padding))
        # With the batch as a second axis of space, a line is already an image.
        image = conv2d(
            field[None].movedim(-1, 1), self.weight[..., None], self.bias, 1, (padding, 0)
        )
        return image.movedim(1, -1).squeeze(0)


class BatchNorm(nn.BatchNorm1d):
    def forward(self, input: Hidden) -> Hidden:
        return super().forward(input.reshape(math.prod(input.shape[:-1]), -1)).view(input.shape)
