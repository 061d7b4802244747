"""From one level of a filter bank to the matrices of its transform's coarsest level."""

from typing import Protocol

import torch
from torch import Tensor


class FilterBank(Protocol):
    """One level of a transform, on each row of a matrix. `first` marks the finest level."""

    def split(self, rows: Tensor, *, first: bool) -> tuple[Tensor, Tensor]: ...

    def merge(self, low: Tensor, high: Tensor, length: int, *, first: bool) -> Tensor: ...


def coarsest_level(bank: FilterBank, points: int, level: int) -> tuple[Tensor, Tensor]:
    """Return analysis and synthesis in float64: the coarsest approximation, then its detail."""
    lengths = {}

    def analyse(low: Tensor) -> Tensor:
        for depth in range(level):
            lengths[depth] = low.shape[1]
            low, high = bank.split(low, first=depth == 0)
        return torch.cat([low, high], dim=1)

    with torch.device("cpu"), torch.inference_mode(False), torch.enable_grad():
        # Read off as a gradient, the matrix costs in proportion to its few rows, not its columns.
        coefficients = analyse(torch.zeros(1, points, dtype=torch.float64)).shape[1]
        rows = torch.zeros(coefficients, points, dtype=torch.float64, requires_grad=True)
        (analysis,) = torch.autograd.grad(analyse(rows).trace(), rows)

        low, high = torch.eye(coefficients, dtype=torch.float64).chunk(2, dim=1)
        for depth, length in reversed(lengths.items()):
            low = bank.merge(low, high, length, first=depth == 0)
            high = torch.zeros_like(low)
    return analysis, low.T
