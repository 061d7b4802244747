"""Multi-head attention and the transformer layer, on (..., token, width)."""

from collections.abc import Callable, Sequence

import torch
from einops import rearrange
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from bench.models.layers.product import Linear

# Local attention takes its queries this many at a time, which keeps its cost linear.
QUERY_CHUNK = 64
VECTOR_LENGTH = 16


def attend(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    *,
    heads: int,
    bias: Tensor | None = None,
    prepare: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None = None,
) -> Tensor:
    """All are (batch, token, width). `prepare` may change each head's queries and keys."""
    q, k, v = (rearrange(x, "b n (h d) -> b h n d", h=heads) for x in (queries, keys, values))
    if prepare:
        q, k = prepare(q, k)
    if bias is not None and bias.requires_grad and k.shape[2] < VECTOR_LENGTH:
        # torch has no fused kernel for a learned bias, and its softmax is slow along a short axis.
        scores = bias.add(q @ k.mT, alpha=k.shape[3] ** -0.5)
        attended = scores.movedim(-1, 0).softmax(0).movedim(0, -1) @ v
    else:
        attended = scaled_dot_product_attention(q, k, v, bias)
    return rearrange(attended, "b h n d -> b n (h d)")


def attend_nearby(
    queries: Tensor, keys: Tensor, values: Tensor, *, heads: int, reach: int
) -> Tensor:
    """Let token i attend to the tokens j with |i - j| <= reach."""
    size, pieces = max(QUERY_CHUNK, reach), []
    index = torch.arange(queries.shape[1], device=queries.device)[None]
    # Each slice of a whole tensor would get a gradient of the whole's size, so all are split first.
    *seen, places = (each.split(size, dim=1) for each in (keys, values, index))

    def around(chunks: Sequence[Tensor], number: int) -> Tensor:
        before = [chunk[:, -reach:] for chunk in chunks[max(0, number - 1) : number]]
        after = [chunk[:, :reach] for chunk in chunks[number + 1 : number + 2]]
        return torch.cat([*before, chunks[number], *after], 1) if chunks[1:] else chunks[0]

    for number, own in enumerate(queries.split(size, dim=1)):
        near = (places[number].T - around(places, number)).abs() <= reach
        pieces.append(attend(own, *(around(each, number) for each in seen), heads=heads, bias=near))
    return torch.cat(pieces, dim=1)


def check_heads(width: int, heads: int) -> None:
    if width % heads:
        raise ValueError(f"width {width} is not a multiple of {heads} heads")


def feed_forward(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(Linear(width, hidden), nn.GELU(), Linear(hidden, width))


class TransformerLayer(nn.Module):
    """Attention to the tokens themselves or to a context, then a feed-forward map."""

    def __init__(
        self,
        width: int,
        *,
        heads: int,
        hidden: int,
        norm_first: bool,
        head_width: int | None = None,
        reach: int | None = None,
    ) -> None:
        super().__init__()
        inner = heads * head_width if head_width else width
        check_heads(inner, heads)
        self.heads, self.reach, self.norm_first = heads, reach, norm_first
        self.query, self.key_value = Linear(width, inner), Linear(width, 2 * inner)
        self.merge = Linear(inner, width)
        self.feed_forward = feed_forward(width, hidden)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))

    def forward(self, tokens: Tensor, context: Tensor | None = None) -> Tensor:
        branches: list[Callable[[Tensor], Tensor]] = [
            lambda x: self._attention(x, x if context is None else context),
            self.feed_forward,
        ]
        for branch, norm in zip(branches, self.norms, strict=True):
            tokens = (
                tokens + branch(norm(tokens)) if self.norm_first else norm(tokens + branch(tokens))
            )
        return tokens

    def _attention(self, tokens: Tensor, context: Tensor) -> Tensor:
        inputs = self.query(tokens), *self.key_value(context).chunk(2, dim=-1)
        if self.reach is None:
            attended = attend(*inputs, heads=self.heads)
        else:
            attended = attend_nearby(*inputs, heads=self.heads, reach=self.reach)
        merged: Tensor = self.merge(attended)
        return merged
