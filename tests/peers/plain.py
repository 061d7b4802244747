"""Pointwise layers on the usual layout, (batch, channel, *space)."""

import torch
from torch.nn.functional import conv1d

from bench.models.layers.positions import coordinates_of


def pointwise(layer, image):
    return conv1d(image.flatten(2), layer.weight[..., None], layer.bias).unflatten(
        2, image.shape[2:]
    )


def lift(lifting, history):
    image = history.flatten(1, 2)
    if lifting.coordinates:
        positions = coordinates_of(image.shape[2:], image).movedim(-1, 0)
        image = torch.cat([image, positions.expand(len(image), *positions.shape)], dim=1)
    return pointwise(lifting.linear, image)


def project(projection, image, activation):
    first, _, last = projection.layers
    return pointwise(last, activation(pointwise(first, image))).unflatten(1, projection.shape)
