"""Large matrix products, through oneDNN where that is faster.

torch gives float32 products to MKL, which leaves AVX-512 unused on AMD processors. oneDNN ships
with torch, uses it everywhere, and is twice as fast there at the same precision.
"""

from typing import Any

import torch
from torch import Tensor, nn

USE_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
# Below this many multiplications the call costs more than it saves.
LARGE = 3_000_000


def product(left: Tensor, right: Tensor, *, plus: Tensor | None = None) -> Tensor:
    """Return left @ right + plus, where `plus` is a row or has the result's shape."""
    large = left.numel() * right.shape[1] >= LARGE
    if USE_ONEDNN and large and left.is_cpu and left.dtype == torch.float32:
        result: Tensor = _OneDnnProduct.apply(left, right, plus)  # type: ignore[no-untyped-call]
        return result
    return left @ right if plus is None else torch.addmm(plus, left, right)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        rows = product(input.reshape(-1, self.in_features), self.weight.T, plus=self.bias)
        return rows.view(*input.shape[:-1], -1)


class _OneDnnProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, plus: Tensor | None) -> Tensor:
        needs_left, needs_right, _ = ctx.needs_input_grad
        ctx.save_for_backward(left if needs_right else None, right if needs_left else None)
        return _multiply(left, right, plus)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        return (
            None if right is None else _multiply(gradient, right.T),
            None if left is None else _multiply(left.T, gradient),
            # Autograd sums this over the rows if `plus` was a row.
            gradient if ctx.needs_input_grad[2] else None,
        )


def _multiply(left: Tensor, right: Tensor, plus: Tensor | None = None) -> Tensor:
    linear = torch.ops.mkldnn._linear_pointwise
    # Any other layout would fall to oneDNN's slow reference kernel.
    weight = right.T if right.T.is_contiguous() else right.contiguous().T
    if plus is None or plus.ndim == 1:
        result: Tensor = linear(left, weight, plus, "none", [], "")
    else:
        result = linear.binary(left, plus, weight, None, "add")
    return result
