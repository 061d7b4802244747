"""Large matrix products, through oneDNN where that is faster.

torch gives float32 products to MKL, which leaves AVX-512 unused on AMD processors. oneDNN ships
with torch, uses it everywhere, and is twice as fast there at the same precision.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

USE_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
# Below this many multiplications the call costs more than it saves.
LARGE = 3_000_000


def product(left: Tensor, right: Tensor, *, plus: Tensor | None = None) -> Tensor:
    """Return left @ right + plus, where `plus` is a row or has the result's shape.

    Without `plus`, both may also be stacks of matrices.
    """
    large = left.numel() * right.shape[-1] >= LARGE and (left.ndim == 2 or _stacks_are_exact())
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
            None if right is None else _multiply(gradient, right.mT),
            None if left is None else _multiply(left.mT, gradient),
            # Autograd sums this over the rows if `plus` was a row.
            gradient if ctx.needs_input_grad[2] else None,
        )


def _multiply(left: Tensor, right: Tensor, plus: Tensor | None = None) -> Tensor:
    if left.ndim == 3:
        return _multiply_stacks(left, right)
    linear = torch.ops.mkldnn._linear_pointwise
    # Any other layout would fall to oneDNN's slow reference kernel.
    weight = right.T if right.T.is_contiguous() else right.contiguous().T
    if plus is None or plus.ndim == 1:
        result: Tensor = linear(left, weight, plus, "none", [], "")
    else:
        result = linear.binary(left, plus, weight, None, "add")
    return result


def _multiply_stacks(left: Tensor, right: Tensor) -> Tensor:
    """torch gives stacks to oneDNN only with leave to round, which only AMX processors take up."""
    backend: Any = torch.backends.mkldnn
    before, backend.matmul.fp32_precision = backend.matmul.fp32_precision, "bf16"
    try:
        return torch.bmm(left, right)
    finally:
        backend.matmul.fp32_precision = before


@cache
def _stacks_are_exact() -> bool:
    """Make sure that nothing is rounded here: 1 + 2^-20 is a float32, and as a bfloat16 it is 1."""
    if not USE_ONEDNN or torch.cpu._is_amx_tile_supported():
        return False
    stack = torch.full((8, 64, 64), 1 + 2**-20, dtype=torch.float32, device="cpu")
    identities = torch.eye(64, dtype=torch.float32, device="cpu").repeat(8, 1, 1)
    return torch.equal(_multiply_stacks(stack, identities), stack)
