"""LoRA (Hu et al., 2022) for any model: low-rank changes to the weights of a frozen core."""

import math

import torch
from torch import Tensor, nn

from bench.methods import part_of


class LowRank(nn.Module):
    """Two thin factors for each core weight that is large enough to gain from them.

    A weight of any shape is read as the most nearly square matrix that its axes allow.
    """

    def __init__(self, model: nn.Module, rank: int) -> None:
        super().__init__()
        self.names: list[str] = []
        self.left, self.right = nn.ParameterList(), nn.ParameterList()
        for name, weight in model.named_parameters():
            if weight.ndim < 2 or part_of(f"model.{name}") != "core":
                continue
            cuts = [
                (weight.shape[:n].numel(), weight.shape[n:].numel()) for n in range(1, weight.ndim)
            ]
            rows, columns = min(cuts, key=sum)
            if rank < min(rows, columns):
                self.names.append(name)
                self.left.append(torch.zeros(rows, rank, dtype=weight.dtype))
                self.right.append(
                    torch.randn(rank, columns, dtype=weight.dtype) / math.sqrt(columns)
                )

    def forward(self, model: nn.Module) -> dict[str, Tensor]:
        """Return the changed weights by name."""
        changed = {}
        for name, left, right in zip(self.names, self.left, self.right, strict=True):
            weight = model.get_parameter(name)
            changed[name] = weight + (left @ right).view(weight.shape)
        return changed
