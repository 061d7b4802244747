"""Cutting fields shaped (batch, *space, width) into cells, in any dimension."""

import math

from einops import rearrange
from torch import Tensor

from bench.models.layers.product import Linear


class MergeCells(Linear):
    """Turn each cell into one token: a convolution whose stride is its size."""

    def __init__(self, cell: tuple[int, ...], inputs: int, outputs: int) -> None:
        super().__init__(math.prod(cell) * inputs, outputs)
        self.cell = cell

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(gather_cells(input, self.cell).flatten(-2))


class SplitCells(Linear):
    """Turn each token into one cell."""

    def __init__(self, cell: tuple[int, ...], inputs: int, outputs: int) -> None:
        super().__init__(inputs, math.prod(cell) * outputs)
        self.cell = cell

    def forward(self, input: Tensor) -> Tensor:
        cells = super().forward(input).unflatten(-1, (math.prod(self.cell), -1))
        return scatter_cells(cells, self.cell)


def gather_cells(field: Tensor, cell: tuple[int, ...]) -> Tensor:
    """Return (batch, *cells, point of the cell, width)."""
    whole, cut, sizes = _patterns(cell)
    return rearrange(field, f"{whole} -> {cut}", **sizes)


def scatter_cells(cells: Tensor, cell: tuple[int, ...]) -> Tensor:
    whole, cut, sizes = _patterns(cell)
    return rearrange(cells, f"{cut} -> {whole}", **sizes)


def _patterns(cell: tuple[int, ...]) -> tuple[str, str, dict[str, int]]:
    outer, inner = ([f"{name}{axis}" for axis in range(len(cell))] for name in "np")
    whole = " ".join(f"({n} {p})" for n, p in zip(outer, inner, strict=True))
    cut = f"b {' '.join(outer)} ({' '.join(inner)}) w"
    return f"b {whole} w", cut, dict(zip(inner, cell, strict=True))
