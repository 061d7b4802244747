import pytest
import torch
from torch.testing import assert_close

from bench.models.fno import FNO
from bench.models.layers.fourier_block import FourierBlock
from bench.models.layers.guest import neuralop
from bench.models.neuralop_fno import NeuralopFNO
from bench.models.problem import Problem


def problem(grid):
    return Problem(grid=grid, input_frames=10, output_frames=3)


def library_fno(**settings):
    library = neuralop().models
    return library.FNO(in_channels=10, out_channels=3, hidden_channels=16, **settings)


def reverse_space(image):
    """The library halves the last axis of its spectrum, and we the first."""
    return image.permute(0, 1, *range(image.ndim - 1, 1, -1))


@pytest.mark.parametrize(
    ("grid", "modes"),
    [((128,), 16), ((257,), 16), ((30,), 16), ((33,), 5), ((15, 20), 4), ((7, 8, 10), 3)],
)
def test_fno_agrees_with_neuraloperator_on_shared_weights(grid, modes):
    ours = FNO(problem(grid), width=16, modes=modes)
    # Without its channel MLP the library applies the activation twice, which only ReLU survives.
    ours.activation = ours.projection.layers[1] = torch.nn.ReLU()
    theirs = library_fno(
        n_modes=(*[2 * modes] * (len(grid) - 1), 2 * modes - 2),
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
        dense[0].weight[:, 10:] = dense[0].weight[:, 10:].flip(1)
        blocks = theirs.fno_blocks
        for block, spectral, skip in zip(ours.blocks, blocks.convs, blocks.fno_skips, strict=True):
            weights = torch.view_as_real(reverse_space(spectral.weight.to_tensor()).flatten(2))
            block.weights.copy_(weights.permute(2, 3, 0, 1))
            block.skip.weight.copy_(skip.conv.weight[..., 0])
            block.skip.bias.copy_(spectral.bias.flatten())
    history = torch.randn(4, 10, *grid)
    expected = reverse_space(theirs(reverse_space(history)))
    assert_close(ours(history[:, :, None])[:, :, 0], expected, atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("grid", [(17, 17), (9, 14), (14, 9), (7, 9, 11)])
def test_unit_weights_are_a_low_pass_filter_on_odd_and_non_square_grids(grid):
    block = FourierBlock(grid, width=1, modes=3, gain=1).requires_grad_(False)
    block.weights.copy_(torch.tensor([1.0, 0]).view(2, 1, 1))
    block.skip.weight.zero_(), block.skip.bias.zero_()
    x = torch.meshgrid(*[2 * torch.pi * torch.arange(n) / n for n in grid], indexing="ij")
    low = 1 + torch.cos(x[0] - 2 * x[-1] + 1) + torch.sin(2 * x[1])
    field = low + torch.cos(3 * x[0]) + torch.sin(x[0] + 3 * x[-1])
    assert_close(block(field[..., None, None])[..., 0, 0], low, atol=1e-5, rtol=0)


@pytest.mark.parametrize("grid", [(17, 17), (9, 14), (7, 9, 11)])
@pytest.mark.parametrize("model", [FNO, NeuralopFNO])
def test_a_shifted_input_gives_a_shifted_output(model, grid):
    model, history = model(problem(grid), 8, 2, 3, coordinates=False), torch.randn(2, 10, 1, *grid)
    shift = {"shifts": (2, 3), "dims": (3, 4)}
    assert_close(model(history.roll(**shift)), model(history).roll(**shift))


@pytest.mark.parametrize("grid", [(33,), (12, 16), (8, 8, 9)])
def test_neuralop_fno_is_the_librarys_default_model(grid):
    ours = NeuralopFNO(problem(grid), width=16, modes=3)
    theirs = library_fno(n_modes=(*[6] * (len(grid) - 1), 4))
    theirs.lifting, theirs.projection = ours.lifting, ours.projection
    theirs.fno_blocks.load_state_dict(ours.blocks.state_dict())
    history = torch.randn(2, 10, 1, *grid)
    assert_close(ours(history)[:, :, 0], theirs(history[:, :, 0]))
    convolution, image = ours.blocks.convs[0], torch.randn(2, 16, *grid)
    assert_close(convolution._on_odd_grid(image, tuple(range(2, image.ndim))), convolution(image))
