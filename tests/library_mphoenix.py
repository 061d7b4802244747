"""m-PhOeNIX written plainly, with one pytorch_wavelets transform per expert.

It is the oracle for the model's outputs and the peer for its speed, and uses the model's weights.
"""

import torch
from torch import nn
from torch.nn.functional import linear, mish

from bench.models.layers.guest import pytorch_wavelets


class LibraryMPhoenix(nn.Module):
    def __init__(self, model, *, experts=10, level=4, mode="symmetric"):
        super().__init__()
        library = pytorch_wavelets()
        wavelets = [f"db{order + 1}" for order in range(experts)]
        self.forwards = nn.ModuleList(library.DWT1DForward(level, w, mode) for w in wavelets)
        self.inverses = nn.ModuleList(library.DWT1DInverse(w, mode) for w in wavelets)
        self.lifting, self.projection = model.lifting.linear, model.projection.layers
        self.gates = model.gates
        self.skips = nn.ModuleList(block.skip for block in model.blocks)
        # One tensor for each band of each expert, as a plain implementation would hold them.
        probe = torch.zeros(1, 1, model.blocks[0].transform.analysis.shape[1])
        sizes = [forward(probe)[0].shape[-1] for forward in self.forwards for _ in range(2)]
        self.bands = nn.ModuleList(
            nn.ParameterList(band.clone() for band in block.within_band.detach().split(sizes))
            for block in model.blocks
        )

    def forward(self, history, task):
        batch, _, _, points = history.shape
        positions = (torch.arange(points) / points).expand(batch, 1, points)
        field = _dense(self.lifting, torch.cat([history[:, :, 0], positions], dim=1).mT).mT
        for skip, gate, bands in zip(self.skips, self.gates, self.bands, strict=True):
            weights = _gate(gate, field, task)
            total = nn.functional.conv1d(field, skip.weight[..., None], skip.bias)
            for expert in range(len(self.forwards)):
                total = total + weights[..., expert, None] * self._expert(expert, field, bands)
            field = mish(total)
        first, _, last = self.projection
        return _dense(last, mish(_dense(first, field.mT))).mT[:, :, None]

    def _expert(self, expert, field, bands):
        approximation, details = self.forwards[expert](field)
        approximation = torch.einsum("bik,kio->bok", approximation, bands[2 * expert])
        coarsest = torch.einsum("bik,kio->bok", details[-1], bands[2 * expert + 1])
        kept = [*map(torch.zeros_like, details[:-1]), coarsest]
        return self.inverses[expert]((approximation, kept))[..., : field.shape[-1]]


def _dense(layer, inputs):
    return linear(inputs, layer.weight, layer.bias)


def _gate(gate, field, task):
    hidden = _dense(gate.layers[0], field) + gate.label[task, None]
    for layer in gate.layers[1:]:
        hidden = _dense(layer, mish(hidden))
    return hidden.softmax(-1)
