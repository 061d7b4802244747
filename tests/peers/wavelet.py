"""m-PhOeNIX and WNO with one pytorch_wavelets transform per expert."""

import torch
from einops import rearrange
from torch import nn
from torch.nn.functional import gelu, linear, mish

from bench.models.layers.guest import pytorch_wavelets
from tests.peers.plain import lift, pointwise, project


class LibraryWNO(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.lifting, self.projection = model.lifting, model.projection
        self.skips = nn.ModuleList(block.skip for block in model.blocks)
        self.experts = nn.ModuleList(map(_experts, model.blocks))

    def forward(self, history):
        image = lift(self.lifting, history)
        for index, (skip, (expert,)) in enumerate(zip(self.skips, self.experts, strict=True)):
            image = gelu(image) if index else image
            image = pointwise(skip, image) + expert(image)
        return project(self.projection, image, gelu)


class LibraryMPhoenix(LibraryWNO):
    def __init__(self, model):
        super().__init__(model)
        self.gates = model.gates

    def forward(self, history, task):
        image = lift(self.lifting, history)
        for skip, gate, experts in zip(self.skips, self.gates, self.experts, strict=True):
            total, shares = pointwise(skip, image), _gate(gate, image, task).unbind(-1)
            for share, expert in zip(shares, experts, strict=True):
                total = total + share.view(*share.shape, *[1] * (image.ndim - 2)) * expert(image)
            image = mish(total)
        return project(self.projection, image, mish)


class _Line(nn.Module):
    def __init__(self, wavelet, level, weights, grid):
        super().__init__()
        self.analyse = pytorch_wavelets().DWT1DForward(level, wavelet, "symmetric")
        self.synthesise = pytorch_wavelets().DWT1DInverse(wavelet, "symmetric")
        self.low, self.high = (nn.Parameter(band.clone()) for band in weights.chunk(2))

    def forward(self, image):
        low, (*finer, high) = self.analyse(image)
        low = torch.einsum("bik,kio->bok", low, self.low)
        high = torch.einsum("bik,kio->bok", high, self.high)
        return self.synthesise((low, [*map(torch.zeros_like, finer), high]))[..., : image.shape[2]]


class _Plane(nn.Module):
    def __init__(self, wavelet, level, weights, grid):
        super().__init__()
        filters = dict(zip(("biort", "qshift"), wavelet.split("/"), strict=True))
        # The finer details are dropped, so the library is told not to compute them.
        skipped = [True] * (level - 1) + [False]
        self.analyse = pytorch_wavelets().DTCWTForward(J=level, skip_hps=skipped, **filters)
        self.synthesise = pytorch_wavelets().DTCWTInverse(**filters)
        whole = pytorch_wavelets().DTCWTForward(J=level, **filters)(torch.zeros(1, 1, *grid))[1]
        self.finer = [band.shape[2:] for band in whole[:-1]]
        weights = weights.view(*whole[-1].shape[3:5], 4, 2, 2, *weights.shape[1:])
        self.low = nn.Parameter(rearrange(weights[:, :, 0], "i j p q c d -> (i p) (j q) c d"))
        # The library's order is 15, 45, 75, 105, 135 and 165 degrees.
        high = weights[:, :, [2, 3, 1, 1, 3, 2], [0, 0, 0, 1, 1, 1]]
        self.high = nn.Parameter(rearrange(high, "i j o r c d -> o i j r c d").contiguous())

    def forward(self, image):
        low, (*_, high) = self.analyse(image)
        low = torch.einsum("bcij,ijcd->bdij", low, self.low)
        high = torch.einsum("bcoijr,oijrcd->bdoijr", high, self.high)
        finer = [image.new_zeros(*image.shape[:2], *shape) for shape in self.finer]
        return self.synthesise((low, [*finer, high]))[..., : image.shape[2], : image.shape[3]]


def _experts(block):
    expert = (_Line, _Plane)[len(block.grid) - 1]
    weights = block.within_band.detach().clone().split(block.transform.coefficients)
    return nn.ModuleList(
        expert(wavelet, block.level, own, block.grid)
        for wavelet, own in zip(block.wavelets, weights, strict=True)
    )


def _gate(gate, image, task):
    for convolution in gate.reduce[::2]:
        image = mish(convolution(image))
    first, *others = gate.layers
    hidden = linear(image.flatten(2), first.weight, first.bias) + gate.label[task, None]
    for layer in others:
        hidden = linear(mish(hidden), layer.weight, layer.bias)
    return hidden.softmax(-1)
