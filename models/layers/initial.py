"""How the channel-mixing matrices of FNO and the wavelet operators start."""

import math

import torch
from torch import nn


def mixing_matrices(*stack: int, width: int, gain: float) -> nn.Parameter:
    """Return a stack of random width x width maps of size `gain`.

    A gain of 0 stands for the published start, U(0, 1) / width^2, which is nearly zero. Experts
    that start larger stay different from each other, which gives a gate more to choose from.
    """
    shape = (*stack, width, width)
    if not gain:
        return nn.Parameter(torch.rand(shape) / width**2)
    return nn.Parameter(torch.randn(shape) * gain / math.sqrt(width))
