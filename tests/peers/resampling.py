"""CNO with `interpolate` in its activations, as its authors have it, and torch's convolutions."""

import copy

import torch
from torch import nn
from torch.nn.functional import interpolate, leaky_relu

from bench.models.layers.antialiased import AntialiasedActivation
from bench.models.layers.stencil import BatchNorm, Stencil


class InterpolatingActivation(nn.Module):
    def __init__(self, grid):
        super().__init__()
        self.grid = grid

    def forward(self, image):
        fine = leaky_relu(_resample(image, [2 * points for points in image.shape[2:]]))
        return _resample(fine, self.grid)


class InterpolatingCNO(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = copy.deepcopy(model)
        for parent in list(self.model.modules()):
            for name, child in list(parent.named_children()):
                parent.add_module(name, _plain(child, self.model.lifting[0].weight.ndim - 2))

    def forward(self, history):
        image = self._level(0, self.model.lifting(history.flatten(1, 2)))
        return self.model.projection(image).unflatten(1, self.model.shape)

    def _level(self, level, image):
        model = self.model
        skipped = model.skips[level](image)
        if level == len(model.down):
            return skipped
        coarse = self._level(level + 1, model.down[level](image))
        return torch.cat([model.up[level](coarse), skipped], dim=1)


def _plain(layer, dims):
    if isinstance(layer, AntialiasedActivation):
        return InterpolatingActivation(layer.grid)
    if isinstance(layer, Stencil):
        outputs, inputs, *_ = layer.weight.shape
        options = {"padding": 1, "bias": layer.bias is not None}
        plain = (nn.Conv1d, nn.Conv2d)[dims - 1](inputs, outputs, 3, **options)
    elif isinstance(layer, BatchNorm):
        plain = (nn.BatchNorm1d, nn.BatchNorm2d)[dims - 1](layer.num_features)
    else:
        return layer
    plain.load_state_dict(layer.state_dict())
    return plain


def _resample(image, grid):
    planes = image if len(grid) == 2 else image[:, :, None]
    resampled = interpolate(planes, (1, *grid)[-2:], mode="bicubic", antialias=True)
    return resampled if len(grid) == 2 else resampled[:, :, 0]
