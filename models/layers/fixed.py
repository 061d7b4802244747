"""Constants that a layer computes once."""

import torch
from torch import Tensor, nn


def register_fixed(module: nn.Module, **constants: Tensor) -> None:
    """Keep them as buffers that follow the module's device and type but are never saved."""
    for name, constant in constants.items():
        dtype = torch.get_default_dtype() if constant.is_floating_point() else constant.dtype
        constant = constant.to(torch.get_default_device(), dtype).contiguous()
        module.register_buffer(name, constant, persistent=False)
