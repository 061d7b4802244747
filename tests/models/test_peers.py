"""A ratio of speeds means something only between models that compute the same function."""

import pytest
import torch

from bench.architecture import build_model, count
from bench.models.problem import Problem
from tests.peers import PEERS

SMALL = {
    "mphoenix": {"width": 4, "experts": 3, "gate_layers": [8, 6], "expert_gain": 1},
    "wno": {"width": 4, "expert_gain": 1},
    "fno": {"width": 4, "modes": 5, "spectral_gain": 1},
    "codano": {"width": 4, "modes": 5, "blocks": 2, "spectral_gain": 1},
    "mamba_fno": {"width": 4, "modes": 5, "scan_width": 3, "state": 4, "spectral_gain": 1},
    "cno": {"width": 4, "levels": 2, "skip_blocks": 1, "neck_blocks": 1, "batch_norm": True},
}


@pytest.mark.parametrize("grid", [(101,), (700,), (19, 24)])
@pytest.mark.parametrize("name", PEERS)
def test_a_model_and_its_peer_agree(name, grid):
    shapes = {"input_frames": 3, "output_frames": 2, "input_channels": 2, "output_channels": 2}
    ours = build_model(name, Problem(grid=grid, tasks=2, **shapes), SMALL[name])
    peer, history = PEERS[name](ours), torch.randn(3, 3, 2, *grid, requires_grad=True)
    label = [torch.tensor([0, 1, 0])] * (name == "mphoenix")
    outputs = [model(history, *label) for model in (ours, peer)]
    assert count(ours.parameters()) == count(peer.parameters())
    assert (outputs[0] - outputs[1]).abs().max() < 2e-5 * outputs[1].abs().max()
    # pytorch_wavelets' backward pass is not the adjoint of its forward pass.
    if name not in ("mphoenix", "wno"):
        slopes = [torch.autograd.grad(output.square().sum(), history)[0] for output in outputs]
        assert (slopes[0] - slopes[1]).norm() < 1e-4 * slopes[1].norm()
