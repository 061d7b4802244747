"""Constants that a layer computes once."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def register_fixed(module: nn.Module, **constants: Tensor) -> None:
    """Keep them as buffers that follow the module's device and type but are never saved."""
    for name, constant in constants.items():
        dtype = torch.get_default_dtype() if constant.is_floating_point() else constant.dtype
        constant = constant.to(torch.get_default_device(), dtype).contiguous()
        module.register_buffer(name, constant, persistent=False)


def matrix_of(transform: Callable[[Tensor], Tensor], inputs: int) -> Tensor:
    """Return the matrix of a linear map on rows, at a cost in proportion to its few outputs."""
    with torch.inference_mode(False), torch.enable_grad():
        outputs = transform(torch.zeros(1, inputs, dtype=torch.float64)).shape[1]
        rows = torch.zeros(outputs, inputs, dtype=torch.float64, requires_grad=True)
        return torch.autograd.grad(transform(rows).trace(), rows)[0]
