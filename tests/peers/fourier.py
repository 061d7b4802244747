"""FNO, CoDA-NO and MambaFNO from neuraloperator's spectral convolution and mambapy's block.

The library halves the last axis of its spectrum and we the first, so these work on reversed space.
"""

import math

import torch
from einops import rearrange
from mambapy.mamba import MambaBlock, MambaConfig
from torch import nn
from torch.nn.functional import gelu, instance_norm, linear

from bench.models.layers.guest import neuralop
from tests.peers.plain import lift, pointwise, project


def reverse_space(image):
    return image.permute(0, 1, *range(image.ndim - 1, 1, -1)).contiguous()


class _Block(nn.Module):
    def __init__(self, block):
        super().__init__()
        (kept, _, width, _), modes = block.weights.shape, block.modes
        others = [2 * modes] * round(math.log(kept / modes, 2 * modes))
        self.skip = block.skip
        self.spectral = neuralop().layers.spectral_convolution.SpectralConv(
            width, width, (*others, 2 * modes - 2), bias=False, factorization=None
        )
        weights = torch.complex(*block.weights.detach().unbind(1)).permute(1, 2, 0)
        self.spectral.weight.tensor.data = reverse_space(weights.unflatten(2, (modes, *others)))

    def forward(self, image):
        return self.spectral(image) + pointwise(self.skip, image)


class LibraryFNO(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.lifting, self.projection = model.lifting, model.projection
        self.blocks = nn.ModuleList(map(_Block, model.blocks))

    def forward(self, history):
        return self.operate(lift(self.lifting, history))

    def operate(self, image):
        image = reverse_space(image)
        for index, block in enumerate(self.blocks):
            image = block(gelu(image) if index else image)
        frames = project(self.projection, image, gelu)
        return reverse_space(frames.flatten(1, 2)).unflatten(1, self.projection.shape)


class LibraryMambaFNO(LibraryFNO):
    def __init__(self, model):
        super().__init__(model)
        ours, self.join_frames = model.mamba, model.join_frames
        config = MambaConfig(ours.read.in_features, 1, d_state=len(ours.log_rates), d_conv=2)
        self.mamba = MambaBlock(config)
        self.mamba.load_state_dict(
            {
                "in_proj.weight": torch.cat([ours.read.weight, ours.read_gate.weight]),
                "conv1d.weight": ours.taps[:2].T[:, None],
                "conv1d.bias": ours.taps[2],
                "x_proj.weight": ours.select.weight,
                "dt_proj.weight": ours.step_size.weight,
                "dt_proj.bias": ours.step_size.bias,
                "A_log": ours.log_rates.T,
                "D": ours.direct,
                "out_proj.weight": ours.write.weight,
            }
        )

    def forward(self, history):
        batch, _, _, *grid = history.shape
        lifted = lift(self.lifting, history.flatten(0, 1)[:, None]).flatten(2)
        sequences = rearrange(lifted, "(b t) d x -> (b x) t d", b=batch)
        scanned = (sequences + self.mamba(sequences)).flatten(1)
        joined = linear(scanned, self.join_frames.weight, self.join_frames.bias)
        return self.operate(joined.view(batch, *grid, -1).movedim(-1, 1))


class LibraryCodaNO(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.lifting, self.projection, self.width = model.lifting, model.projection, model.width
        self.blocks = nn.ModuleList(
            nn.ModuleList(map(_Block, (block.queries, block.keys, block.values, *block.mix[::2])))
            for block in model.blocks
        )

    def forward(self, history):
        batch, _, variables, *grid = history.shape
        lifted = lift(self.lifting, history.transpose(1, 2).flatten(0, 1)[:, :, None])
        encodings = self.lifting.encodings[:variables].repeat(batch, 1)
        lifted = reverse_space(lifted + encodings.view(*encodings.shape, *[1] * len(grid)))
        tokens = lifted.view(-1, self.width, *grid[::-1])
        for queries, keys, values, first, second in self.blocks:
            normalised = instance_norm(tokens)
            q, k, v = (
                function.reshape(batch, len(tokens) // batch, -1)
                for function in (queries(normalised), keys(normalised), values(tokens))
            )
            weights = (q @ k.mT / (math.prod(grid) * math.sqrt(self.width))).softmax(-1)
            tokens = tokens + (weights @ v).view_as(tokens)
            tokens = tokens + second(gelu(first(tokens)))
        frames = project(self.projection, tokens.reshape(lifted.shape), gelu)[:, :, 0]
        return reverse_space(frames).unflatten(0, (batch, variables)).transpose(1, 2)
