"""DeepONet (Lu et al., 2021), through deepxde."""

import math
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import nn

from bench.models.layers.convolution import convolution
from bench.models.layers.guest import deepxde
from bench.models.layers.pointwise import Frames
from bench.models.layers.positions import coordinates_of, with_harmonics
from bench.models.layers.product import Linear
from bench.models.problem import Problem, UnsupportedGrid
from bench.models.sizes import Depth, Harmonics, Width

# The (size, stride) of the branch's convolutions.
CONVOLUTIONS = ((5, 2), (5, 2), (3, 1))


class DeepONet(nn.Module):
    """The branch reads all input frames; the trunk reads the time and place to be predicted.

    With `channels` the branch starts with convolutions, as published in 2D.
    """

    def __init__(
        self,
        problem: Problem,
        width: Width = 512,
        branch_layers: Depth = 2,
        trunk_layers: Depth = 3,
        channels: Annotated[tuple[Width, ...], Field(max_length=3)] = (),
        activation: Literal["relu", "gelu", "tanh"] = "relu",
        harmonics: Harmonics = 0,
        wrap: bool = False,
    ) -> None:
        super().__init__()
        self.problem, self.harmonics, self.convolves = problem, harmonics, bool(channels)
        outputs = problem.output_channels
        inputs = problem.input_frames * problem.input_channels * math.prod(problem.grid)
        dense = [*[width] * (branch_layers - 1), outputs * width]
        branch: list[int | nn.Module] = [inputs, *dense]
        if channels:
            branch = [inputs, _convolutional(problem, channels, dense, activation, wrap), dense[-1]]
        self.network = deepxde().nn.DeepONetCartesianProd(
            branch,
            [1 + problem.dims * (1 + 2 * harmonics), *[width] * trunk_layers],
            activation,
            "Glorot normal",
            num_outputs=outputs,
            multi_output_strategy="split_branch" if outputs > 1 else None,
        )
        # The trunk sees every point of every frame, so its products are the large ones.
        for index, plain in enumerate(layers := self.network.trunk.linears):
            layers[index] = Linear(plain.in_features, plain.out_features, device="meta")
            layers[index].weight, layers[index].bias = plain.weight, plain.bias

    def forward(self, history: Frames) -> Frames:
        batch, _, _, *grid = history.shape
        frames = self.problem.output_frames
        where = coordinates_of((frames, *grid), history).flatten(0, -2)
        trunk = torch.cat([where[:, :1], with_harmonics(where[:, 1:], self.harmonics)], dim=1)
        branch = history.flatten(1, 2) if self.convolves else history.flatten(1)
        values: Frames = self.network((branch, trunk)).view(batch, frames, *grid, -1)
        return values.movedim(-1, 2)


def _convolutional(
    problem: Problem, channels: tuple[int, ...], dense: list[int], activation: str, wrap: bool
) -> nn.Module:
    act = {"relu": nn.ReLU, "gelu": nn.GELU, "tanh": nn.Tanh}[activation]
    layers, inputs = nn.Sequential(), problem.input_frames * problem.input_channels
    grid = list(problem.grid)
    for outputs, (size, stride) in zip(channels, CONVOLUTIONS, strict=False):
        padding = size // 2 if wrap else 0
        layer = convolution(
            problem, inputs, outputs, size, wrap=wrap, stride=stride, padding=padding
        )
        layers.extend([layer, act()])
        inputs, grid = outputs, [(points + 2 * padding - size) // stride + 1 for points in grid]
    if min(grid) < 1:
        advice = "the grid is too small for the branch's convolutions; list fewer channels"
        raise UnsupportedGrid(advice, channels=channels[:-1])
    layers.append(nn.Flatten())
    inputs *= math.prod(grid)
    for outputs in dense:
        layers.extend([nn.Linear(inputs, outputs), act()])
        inputs = outputs
    for name, parameter in layers.named_parameters():
        nn.init.xavier_normal_(parameter) if name.endswith("weight") else nn.init.zeros_(parameter)
    return layers[:-1]
