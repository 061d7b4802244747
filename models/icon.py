"""The in-context operator network (Yang et al., 2023)."""

from typing import Annotated

import torch
from einops import rearrange
from jaxtyping import Float
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import pad

from bench.models.layers.attention import TransformerLayer
from bench.models.layers.convolution import pad_to_multiple
from bench.models.layers.pointwise import Frames
from bench.models.layers.positions import coordinates_of, with_harmonics
from bench.models.layers.product import Linear
from bench.models.problem import Problem
from bench.models.sizes import Depth, Harmonics, Width

Examples = tuple[Frames, Frames]
"""Solved examples of the same task: their input frames, and the frames that followed."""


class ICON(nn.Module):
    """An encoder reads example pairs and the question; a decoder answers for each position.

    A token holds a position, all frames' values on `patch` points, and an index: +1 in slot i for
    example i's condition, -1 for its answer, and +1 in the last slot for the question.
    """

    def __init__(
        self,
        problem: Problem,
        width: Width = 256,
        layers: Depth = 6,
        heads: Depth = 8,
        head_width: Width = 256,
        examples: Annotated[int, Field(ge=1, le=5)] = 5,
        patch: Width = 5,
        harmonics: Harmonics = 0,
        norm_first: bool = False,
    ) -> None:
        super().__init__()
        self.problem, self.examples, self.patch, self.harmonics = (
            problem,
            examples,
            patch,
            harmonics,
        )
        answer = patch * problem.output_frames * problem.output_channels
        self.values = max(answer, patch * problem.input_frames * problem.input_channels)
        key = 1 + 2 * harmonics
        self.lifting = nn.Sequential(
            Linear(key + self.values + examples + 1, width), nn.LayerNorm(width)
        )
        self.query = nn.Sequential(Linear(key, width), nn.LayerNorm(width))
        self.encoder, self.decoder = (
            nn.ModuleList(
                TransformerLayer(
                    width,
                    heads=heads,
                    head_width=head_width,
                    hidden=4 * width,
                    norm_first=norm_first,
                )
                for _ in range(layers)
            )
            for _ in range(2)
        )
        self.context_norm = nn.LayerNorm(width)
        self.projection = Linear(width, answer)

    def forward(self, history: Frames, examples: Examples) -> Frames:
        conditions, answers = (frames[: self.examples] for frames in examples)
        slots = torch.eye(self.examples + 1, device=history.device, dtype=history.dtype)
        used, batch = slots[: len(conditions)], len(history)
        shown = torch.cat([self._embed(conditions, used), self._embed(answers, -used)]).flatten(
            0, 1
        )
        question = self._embed(history, slots[-1:].expand(batch, -1))
        context = torch.cat([shown.expand(batch, -1, -1), question], dim=1)
        for layer in self.encoder:
            context = layer(context)
        context = self.context_norm(context)
        queries = self.query(self._keys(question)).expand(batch, -1, -1)
        for layer in self.decoder:
            queries = layer(queries, context)
        sizes = {"p": self.patch, "t": self.problem.output_frames}
        frames: Frames = rearrange(self.projection(queries), "b n (t c p) -> b t c (n p)", **sizes)
        return frames[..., : history.shape[-1]]

    def _embed(self, frames: Frames, index: Float[Tensor, "batch slot"]) -> Tensor:
        padded = pad_to_multiple(frames, self.problem, self.patch)
        values = rearrange(padded, "b t c (n p) -> b n (t c p)", p=self.patch)
        batch, tokens, used = values.shape
        parts = [
            self._keys(values).expand(batch, -1, -1),
            pad(values, (0, self.values - used)),
            index[:, None].expand(-1, tokens, -1),
        ]
        embedded: Tensor = self.lifting(torch.cat(parts, dim=-1))
        return embedded

    def _keys(self, tokens: Tensor) -> Tensor:
        return with_harmonics(coordinates_of(tokens.shape[1:2], tokens), self.harmonics)
