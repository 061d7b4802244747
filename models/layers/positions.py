"""Coordinates as a network's input."""

import math

import torch
from jaxtyping import Float
from torch import Tensor


def coordinates_of(grid: tuple[int, ...], like: Tensor) -> Float[Tensor, "*space axis"]:
    axes = [torch.arange(n, device=like.device, dtype=like.dtype) / n for n in grid]
    return torch.stack(torch.meshgrid(*axes, indexing="ij"), dim=-1)


def with_harmonics(positions: Tensor, harmonics: int) -> Tensor:
    """Append the sine and cosine of each coordinate's first multiples to the last axis."""
    multiples = torch.arange(1, harmonics + 1, device=positions.device)
    angles = (2 * math.pi * positions[..., None] * multiples).flatten(-2)
    return torch.cat([positions, angles.sin(), angles.cos()], dim=-1)
