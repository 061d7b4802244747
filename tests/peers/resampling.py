"""CNO with `interpolate` in its activations, as its authors have it, and torch's convolutions."""

import copy

from torch import nn
from torch.nn.functional import interpolate, leaky_relu

from bench.models.layers.antialiased import AntialiasedActivation


class InterpolatingActivation(nn.Module):
    def __init__(self, grid):
        super().__init__()
        self.grid = grid

    def forward(self, image):
        fine = leaky_relu(_resample(image, [2 * points for points in image.shape[2:]]))
        return _resample(fine, self.grid)


def interpolating_cno(model):
    model = copy.deepcopy(model)
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if isinstance(child, AntialiasedActivation):
                parent.add_module(name, InterpolatingActivation(child.grid))
    return model


def _resample(image, grid):
    planes = image if len(grid) == 2 else image[:, :, None]
    resampled = interpolate(planes, (1, *grid)[-2:], mode="bicubic", antialias=True)
    return resampled if len(grid) == 2 else resampled[:, :, 0]
