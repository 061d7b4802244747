import os

import pytest
import torch
from torch.testing import assert_close

from bench.models.fno import FNO
from bench.models.problem import Problem

os.environ["WANDB_MODE"] = "disabled"


@pytest.mark.parametrize(("points", "modes"), [(128, 16), (257, 16), (30, 16), (33, 5)])
def test_fno_agrees_with_neuraloperator_on_shared_weights(points, modes):
    from neuralop.models import FNO as LibraryFNO  # noqa: N811

    ours = FNO(Problem(grid=(points,), input_frames=10, output_frames=3), width=16, modes=modes)
    # Without its channel MLP the library applies the activation twice, which only ReLU survives.
    ours.activation = ours.projection.layers[1] = torch.nn.ReLU()
    theirs = LibraryFNO(
        n_modes=(2 * modes - 2,),
        in_channels=10,
        out_channels=3,
        hidden_channels=16,
        use_channel_mlp=False,
        fno_skip="linear",
        lifting_channel_ratio=0,
        projection_channel_ratio=8,
        non_linearity=torch.nn.functional.relu,
    )
    dense = [ours.lifting.linear, *ours.projection.layers[::2]]
    with torch.no_grad():
        for layer, other in zip(dense, [*theirs.lifting.fcs, *theirs.projection.fcs], strict=True):
            layer.weight.copy_(other.weight[..., 0])
            layer.bias.copy_(other.bias)
        blocks = theirs.fno_blocks
        for block, spectral, skip in zip(ours.blocks, blocks.convs, blocks.fno_skips, strict=True):
            weights = torch.view_as_real(spectral.weight.to_tensor())
            block.weights.copy_(weights.permute(2, 3, 0, 1))
            block.skip.weight.copy_(skip.conv.weight[..., 0])
            block.skip.bias.copy_(spectral.bias.flatten())
    history = torch.randn(4, 10, 1, points)
    assert_close(ours(history)[:, :, 0], theirs(history[:, :, 0]), atol=1e-6, rtol=1e-5)
