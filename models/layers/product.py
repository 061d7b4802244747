"""Large matrix products, through oneDNN where that is faster.

torch gives float32 products to MKL, which leaves AVX-512 unused on AMD processors. oneDNN ships
with torch, uses it everywhere, and is twice as fast there at the same precision. It is chosen
product by product, as it would slow down small ones and those inside attention.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

# Below this many multiplications the call costs more than it saves.
LARGE = 2_000_000


def product(left: Tensor, right: Tensor) -> Tensor:
    """Return left @ right, of two matrices or two stacks of them."""
    if left.ndim == 3 and len(left) == 1:
        # oneDNN is slow to transpose a stack of one.
        return product(left.squeeze(0), right.squeeze(0))[None]
    if not _suits_onednn(left, right):
        return left @ right
    result: Tensor = _Product.apply(left, right, None)
    return result


def add_product(field: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """Add left @ right to a field, in place. Its first axis holds the product's rows."""
    # Changed through an ordinary view, the field would be copied twice in the backward pass.
    rows: Tensor = torch.ops.aten._unsafe_view(field, (len(field), -1))
    if _suits_onednn(left, right):
        rows = _Product.apply(left, right, rows)
    else:
        rows.addmm_(left.to(rows.dtype), right.to(rows.dtype))
    return rows.view(field.shape)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if not _suits_onednn(input, self.weight.T):
            return super().forward(input)
        rows = product(input.reshape(-1, self.in_features), self.weight.T)
        return (rows if self.bias is None else rows.add_(self.bias)).view(*input.shape[:-1], -1)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, total: Tensor | None) -> Tensor:
        needs_left, needs_right, _ = ctx.needs_input_grad
        ctx.save_for_backward(left if needs_right else None, right if needs_left else None)
        with _onednn():
            if total is None:
                return left @ right
            ctx.mark_dirty(total)
            return total.addmm_(left, right)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        left, right = ctx.saved_tensors
        with _onednn():
            return (
                None if right is None else gradient @ right.mT,
                None if left is None else left.mT @ gradient,
                gradient if ctx.needs_input_grad[2] else None,
            )


def _suits_onednn(left: Tensor, right: Tensor) -> bool:
    large = left.numel() * right.shape[-1] >= LARGE and left.is_cpu
    full = left.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return large and full and onednn_is_exact()


@contextmanager
def _onednn() -> Iterator[None]:
    """torch gives it products only with leave to round, which only AMX processors take up."""
    backend: Any = torch.backends.mkldnn
    before, backend.matmul.fp32_precision = backend.matmul.fp32_precision, "bf16"
    try:
        yield
    finally:
        backend.matmul.fp32_precision = before


@cache
def onednn_is_exact() -> bool:
    """Make sure that nothing is rounded here: 1 + 2^-20 is a float32, and as a bfloat16 it is 1."""
    wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
    if not (wide and torch.backends.mkldnn.is_available()) or torch.cpu._is_amx_tile_supported():
        return False
    matrix = torch.full((256, 256), 1 + 2**-20, dtype=torch.float32, device="cpu")
    with _onednn():
        return torch.equal(matrix @ torch.eye(256, dtype=torch.float32, device="cpu"), matrix)
