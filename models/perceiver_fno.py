"""The Perceiver IO operator of Masliaev et al."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from bench.models.layers.attention import TransformerLayer, attend, feed_forward
from bench.models.layers.fourier_block import FourierBlock
from bench.models.layers.pointwise import Hidden
from bench.models.layers.product import Linear
from bench.models.layers.stack import OperatorStack
from bench.models.problem import Problem
from bench.models.sizes import Depth, Gain, Width


class PerceiverFNO(OperatorStack):
    def __init__(
        self,
        problem: Problem,
        width: Width = 256,
        blocks: Depth = 2,
        modes: Width = 64,
        latents: Width = 64,
        latent_layers: Depth = 6,
        heads: Depth = 1,
        projection_width: Width = 64,
        coordinates: bool = True,
        spectral_gain: Gain = 0,
    ) -> None:
        fourier = partial(FourierBlock, problem.grid, width=width, modes=modes, gain=spectral_gain)
        layers = [
            PerceiverBlock(fourier, width=width, latents=latents, layers=latent_layers, heads=heads)
            for _ in range(blocks)
        ]
        super().__init__(
            problem, layers, width=width, projection_width=projection_width, coordinates=coordinates
        )


class PerceiverBlock(nn.Module):
    """Learned latents read the field, attend to each other, and are read by the field's queries."""

    def __init__(
        self, fourier: Callable[[], nn.Module], *, width: int, latents: int, layers: int, heads: int
    ) -> None:
        super().__init__()
        self.heads = heads
        self.latents = nn.Parameter(torch.randn(latents, width))
        self.keys, self.values, self.queries, self.output = (fourier() for _ in range(4))
        self.merge = Linear(width, width)
        self.digest = nn.Sequential(nn.LayerNorm(width), *feed_forward(width, 4 * width))
        self.process = nn.Sequential(
            *(
                TransformerLayer(width, heads=heads, hidden=4 * width, norm_first=True)
                for _ in range(layers)
            )
        )
        self.latent_keys_values = nn.Sequential(nn.LayerNorm(width), Linear(width, 2 * width))

    def forward(self, field: Hidden) -> Hidden:
        keys, values = _tokens(self.keys(field)), _tokens(self.values(field))
        latents = self.latents.expand(len(keys), -1, -1)
        latents = latents + self.merge(attend(latents, keys, values, heads=self.heads))
        latents = self.process(latents + self.digest(latents))
        queries = self.queries(field)
        answers = attend(
            _tokens(queries), *self.latent_keys_values(latents).chunk(2, -1), heads=self.heads
        )
        # As in Perceiver IO, the queries are kept: a few latents cannot hold a whole field.
        output: Hidden = self.output(gelu(queries + answers.transpose(0, 1).reshape(field.shape)))
        return output


def _tokens(field: Hidden) -> Tensor:
    return field.flatten(0, -3).transpose(0, 1)
