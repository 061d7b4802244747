"""AViT's block (McCabe et al., 2023), on tokens shaped (batch, time, row, column, width)."""

import math

import torch
from torch import Tensor, nn

from bench.models.layers.attention import attend, check_heads, feed_forward
from bench.models.layers.product import Linear

TIME, ROW, COLUMN = 1, 2, 3
BUCKETS = 32


class AxialBlock(nn.Module):
    """Attention along time, then along rows and columns, then a feed-forward map."""

    def __init__(
        self, width: int, *, heads: int, periodic: bool, layer_scale: float, drop: float
    ) -> None:
        super().__init__()
        self.drop = drop
        in_time = AxialAttention(width, heads, axes=(TIME,), periodic=False)
        in_space = AxialAttention(width, heads, axes=(ROW, COLUMN), periodic=periodic)
        self.branches = nn.ModuleList(
            nn.Sequential(
                FrameNorm(width, centre=centre),
                attention,
                FrameNorm(width, centre=centre),
                Linear(width, width),
            )
            for attention, centre in ((in_time, True), (in_space, False))
        )
        self.branches.append(feed_forward(width, 4 * width).append(FrameNorm(width, centre=False)))
        self.scales = nn.Parameter(torch.full((3, width), layer_scale))

    def forward(self, tokens: Tensor) -> Tensor:
        for branch, scale in zip(self.branches, self.scales, strict=True):
            kept = nn.functional.dropout(
                tokens.new_ones(len(tokens), 1, 1, 1, 1), self.drop, self.training
            )
            tokens = torch.addcmul(tokens, kept * scale, branch(tokens))
        return tokens


class AxialAttention(nn.Module):
    """The mean of attention along each of `axes`, with shared weights and a bias by distance."""

    def __init__(self, width: int, heads: int, *, axes: tuple[int, ...], periodic: bool) -> None:
        super().__init__()
        check_heads(width, heads)
        self.heads, self.axes, self.periodic = heads, axes, periodic
        self.read = Linear(width, 3 * width)
        self.query_norm, self.key_norm = (nn.LayerNorm(width // heads) for _ in range(2))
        self.bias = nn.Parameter(torch.randn(heads, BUCKETS))

    def forward(self, tokens: Tensor) -> Tensor:
        read, results = self.read(tokens), []
        for axis in self.axes:
            lines = read.movedim(axis, -2)
            attended = attend(
                *lines.flatten(0, -3).chunk(3, dim=-1),
                heads=self.heads,
                bias=self.bias[:, self._buckets(lines.shape[-2], tokens.device)],
                prepare=lambda queries, keys: (self.query_norm(queries), self.key_norm(keys)),
            )
            results.append(attended.view(*lines.shape[:-1], -1).movedim(-2, axis))
        return sum(results[1:], results[0]) / len(results)

    def _buckets(self, length: int, device: torch.device) -> Tensor:
        """T5's buckets: one for each near offset, and log-spaced ones out to 32."""
        index = torch.arange(length, device=device)
        offset = index - index[:, None]
        if self.periodic:
            offset = (offset + length // 2) % length - length // 2
        distance, exact = offset.abs(), BUCKETS // 4
        far = exact + (exact * (distance / exact).clamp_min(1).log() / math.log(4)).long()
        bucket = torch.where(distance < exact, distance, far.clamp_max(2 * exact - 1))
        return bucket + 2 * exact * (offset > 0)


class FrameNorm(nn.Module):
    """Divide each frame's channels by their deviation over space."""

    def __init__(self, width: int, *, centre: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.bias = nn.Parameter(torch.zeros(width)) if centre else None

    def forward(self, tokens: Tensor) -> Tensor:
        centred = tokens - tokens.mean((-3, -2), keepdim=True)
        scale = self.weight * centred.square().mean((-3, -2), keepdim=True).add(1e-5).rsqrt()
        return tokens * scale if self.bias is None else torch.addcmul(self.bias, centred, scale)
