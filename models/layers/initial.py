"""How the channel-mixing matrices of FNO and the wavelet operators start."""

import math

import torch
from torch import nn


def mixing_matrices(*stack: int, width: int, gain: float) -> nn.Parameter:
    """Return a stack of random width x width maps of size `gain`.

    A gain of 0 stands for the published start, U(0, 1) / width^2, which is nearly zero. Experts
    that start larger stay different from each other, which gives a gate more to choose from.
    """
    matrices = torch.empty(*stack, width, width)
    if matrices.is_meta:
        # Arithmetic on the meta device loads torch's compiler, which would slow every start.
        return nn.Parameter(matrices)
    if not gain:
        return nn.Parameter(matrices.uniform_() / width**2)
    return nn.Parameter(matrices.normal_() * gain / math.sqrt(width))
