from dataclasses import replace

import numpy as np
import pytest
import pywt
import torch
from einops import rearrange
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from bench.models.layers.dual_tree import DUAL_TREES
from bench.models.layers.guest import pytorch_wavelets
from bench.models.layers.positions import coordinates_of
from bench.models.layers.resolution import refine
from bench.models.layers.wavelet_block import WaveletBlock
from bench.models.layers.wavelets import wavelet_matrices
from bench.models.mphoenix import MPhoenix
from bench.models.problem import Problem
from bench.models.wno import WNO
from tests.peers import LibraryMPhoenix

PAPER = Problem(grid=(257,), input_frames=10, output_frames=1, tasks=6)
MODES = {"symmetric": "symmetric", "periodic": "periodization"}
pytestmark = pytest.mark.filterwarnings("ignore:Level value")


@given(
    order=st.integers(1, 10),
    points=st.integers(24, 130),
    level=st.integers(1, 4),
    padding=st.sampled_from(list(MODES)),
)
def test_the_matrices_are_the_coarsest_level_of_pywavelets(order, points, level, padding):
    wavelet, signal = f"db{order}", np.random.default_rng(0).standard_normal(points)
    analysis, synthesis = wavelet_matrices(wavelet, points=points, level=level, padding=padding)
    bands = pywt.wavedec(signal, wavelet, MODES[padding], level)
    np.testing.assert_allclose(analysis.numpy() @ signal, np.concatenate(bands[:2]), atol=1e-11)
    rebuilt = pywt.waverec([*bands[:2], *map(np.zeros_like, bands[2:])], wavelet, MODES[padding])
    np.testing.assert_allclose(
        (synthesis @ analysis).numpy() @ signal, rebuilt[:points], atol=1e-11
    )


def test_mphoenix_at_paper_size_agrees_with_one_transform_per_expert():
    # The published initial experts are nearly zero, which would hide a fault in them.
    model = MPhoenix(PAPER, expert_gain=5)
    for gate in model.gates:
        torch.nn.init.normal_(gate.label, std=3)
    history, task = torch.randn(20, 10, 1, 257), torch.arange(20) % 6
    ours, theirs = model(history, task), LibraryMPhoenix(model)(history, task)
    assert (ours - theirs).abs().max() < 1e-5 * theirs.abs().max()


def test_mixing_by_bands_maps_details_and_approximations_to_each_other():
    wavelets = ["db2", "db5"]
    block = WaveletBlock(
        wavelets,
        replace(PAPER, grid=(32,)),
        width=3,
        level=2,
        padding="periodic",
        mixing="bands",
        gain=1,
    ).requires_grad_(False)
    field, gate = torch.randn(32, 1, 3), torch.rand(2, 1, 3)
    expected = block.skip(field)[:, 0].numpy()
    for expert, wavelet in enumerate(wavelets):
        low, high, finer = pywt.wavedec(field[:, 0].numpy(), wavelet, "periodization", 2, axis=0)
        within, across = (m[2 * expert :].numpy() for m in (block.within_band, block.across_bands))
        bands = [low @ within[0] + high @ across[0], high @ within[1] + low @ across[1], 0 * finer]
        expected += gate[expert].numpy() * pywt.waverec(bands, wavelet, "periodization", axis=0)
    np.testing.assert_allclose(block(field, gate)[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize(
    "variant", [{}, {"padding": "periodic", "mixing": "bands", "channel_embedding": True}]
)
def test_gradcheck_through_inputs_and_weights(variant):
    problem = Problem(grid=(17,), input_frames=2, output_frames=1, tasks=2)
    sizes = {"width": 2, "blocks": 2, "experts": 3, "gate_layers": (3,), "projection_width": 3}
    model = MPhoenix(problem, level=2, expert_gain=1, **sizes, **variant).double()
    names, weights = zip(*model.named_parameters(), strict=True)

    def call(history, *weights):
        named = dict(zip(names, weights, strict=True))
        return torch.func.functional_call(model, named, (history, torch.tensor([0, 1])))

    history = torch.randn(2, 2, 1, 17, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(call, (history, *weights))


def test_the_gate_is_a_softmax_for_each_channel_and_reads_the_label():
    gate = MPhoenix(PAPER, width=4).gates[0]
    torch.nn.init.normal_(gate.label)
    field = torch.randn(257, 1, 4).repeat(1, 2, 1)
    weights = gate(field, torch.tensor([0, 1]))
    assert_close(weights.sum(0), torch.ones(2, 4))
    assert not torch.allclose(weights[:, 0], weights[:, 1])
    order = [2, 0, 3, 1]
    assert_close(gate(field[..., order], torch.tensor([0, 1])), weights[..., order])


@pytest.mark.parametrize(("grid", "level"), [((64, 64), 4), ((33, 22), 3), ((12, 9), 1)])
def test_dual_tree_experts_agree_with_the_librarys_transform(grid, level):
    library, wavelets, width = pytorch_wavelets(), DUAL_TREES[:5], 2
    options = {"level": level, "padding": "symmetric", "mixing": "coefficient", "gain": 1}
    block = WaveletBlock(wavelets, replace(PAPER, grid=grid), width=width, **options)
    field, gate = torch.randn(*grid, 1, width), torch.rand(5, 1, width)
    expected = block.skip(field)
    for wavelet, weights, share in zip(wavelets, block.within_band.chunk(5), gate, strict=True):
        filters = dict(zip(("biort", "qshift"), wavelet.split("/"), strict=True))
        low, highs = library.DTCWTForward(J=level, **filters)(field.permute(2, 3, 0, 1))
        weights = weights.view(*highs[-1].shape[3:5], 4, 2, 2, width, width)
        for_low = rearrange(weights[:, :, 0], "i j p q c d -> (i p) (j q) c d")
        # The library's order is 15, 45, 75, 105, 135 and 165 degrees.
        for_high = weights[:, :, [2, 3, 1, 1, 3, 2], [0, 0, 0, 1, 1, 1]]
        low = torch.einsum("bcij,ijcd->bdij", low, for_low)
        high = torch.einsum("bcoijr,ijorcd->bdoijr", highs[-1], for_high)
        image = library.DTCWTInverse(**filters)((low, [*map(torch.zeros_like, highs[:-1]), high]))
        expected = expected + share * image[..., : grid[0], : grid[1]].permute(2, 3, 0, 1)
    assert_close(block(field, gate), expected, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("grid", [(257,), (32, 24)])
@pytest.mark.parametrize("model", [MPhoenix, WNO])
def test_twice_the_resolution_keeps_the_old_points_and_fills_in_between(model, grid):
    model = model(replace(PAPER, grid=grid), width=4, expert_gain=1)
    label = [torch.tensor([2])] if isinstance(model, MPhoenix) else []
    positions = coordinates_of(tuple(2 * n for n in grid), torch.empty(0))
    history = torch.randn(1, 10, 1, *[1] * len(grid)) * (2 * torch.pi * positions.sum(-1)).sin()
    old, new = ((..., *[slice(start, None, 2)] * len(grid)) for start in (0, 1))
    fine = model(history, *label)
    assert_close(fine[old], model(history[old], *label))
    assert (fine[new] - fine[old]).norm() < 0.4 * (fine[old] - fine.mean()).norm()
    with pytest.raises(ValueError, match="not a multiple"):
        model(history[..., :-1], *label)


def test_interpolation_wraps_only_on_a_periodic_grid():
    field = torch.tensor([0.0, 2, 8]).view(3, 1, 1)
    assert refine(field, (6,), periodic=True).flatten().tolist() == [0, 1, 2, 5, 8, 4]
    assert refine(field, (6,), periodic=False).flatten().tolist() == [0, 1, 2, 5, 8, 8]
