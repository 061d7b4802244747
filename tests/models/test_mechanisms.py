"""What makes each model the model that it claims to be."""

import math
from dataclasses import replace
from unittest import mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.functional import conv1d, leaky_relu, silu, softplus
from torch.testing import assert_close

from bench.models.avit import AViT
from bench.models.codano import CodaNO
from bench.models.deeponet import DeepONet
from bench.models.icon import ICON
from bench.models.layers import scan
from bench.models.layers.antialiased import AntialiasedActivation
from bench.models.layers.attention import TransformerLayer
from bench.models.layers.axial_block import COLUMN, ROW, TIME, AxialAttention
from bench.models.layers.convolution import convolution, from_image, to_image
from bench.models.layers.scan import Mamba
from bench.models.layers.stencil import Stencil
from bench.models.layers.swin_block import WindowAttention
from bench.models.mamba_fno import MambaFNO
from bench.models.perceiver_fno import PerceiverFNO
from bench.models.problem import Problem
from bench.models.unet import UNet
from tests.peers.resampling import InterpolatingActivation

LINE = Problem(grid=(32,), input_frames=4, output_frames=2)


def influence(function, inputs, output):
    """Which inputs, but for the last axis, does one output depend on?"""
    inputs = inputs.clone().requires_grad_()
    return torch.autograd.grad(function(inputs)[output].square().sum(), inputs)[0].ne(0).any(-1)


def test_the_selective_scan_is_mambas_recurrence():
    mamba, inputs = Mamba(3, state=4).double(), torch.randn(9, 2, 3, dtype=torch.float64)
    for sequence in range(2):
        x = mamba.read(inputs[:, sequence]).T
        x = silu(conv1d(x, mamba.taps[:2].T[:, None], mamba.taps[2], padding=1, groups=6)).T[:-1]
        state, outputs = torch.zeros(6, 4, dtype=torch.float64), []
        for value in x:
            step, b, c = mamba.select(value).split([1, 4, 4])
            step = softplus(mamba.step_size.weight @ step + mamba.step_size.bias)
            decay = torch.exp(-step[:, None] * mamba.log_rates.T.exp())
            state = decay * state + torch.outer(step * value, b)
            outputs.append(state @ c + mamba.direct * value)
        expected = mamba.write(torch.stack(outputs) * silu(mamba.read_gate(inputs[:, sequence])))
        assert_close(mamba(inputs)[:, sequence], expected, atol=1e-12, rtol=0)


@pytest.mark.parametrize("length", [1, 2, 7])
def test_the_recurrences_gradient(length, monkeypatch):
    monkeypatch.setattr(scan, "STATES_AT_ONCE", {True: 1})
    monkeypatch.setattr(scan, "FEWEST_SEQUENCES", 2)
    shapes = [(2, 3), *((length, channels, 3) for channels in (3, 3, 2, 2))]
    inputs = [torch.rand(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(scan.selective_scan, inputs)


@pytest.mark.parametrize("scan", ["time", "space"])
def test_mamba_fno_is_causal_along_its_scan_and_local_along_the_other_axis(scan):
    model, seen = MambaFNO(LINE, 4, 1, 4, scan_width=4, state=2, scan=scan), []
    model.join_frames.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    history = torch.randn(2, 4, 1, 32)
    nudged = history.clone()
    nudged[0, 1, 0, 28] += 1
    model(history), model(nudged)
    changed = (seen[0] != seen[1]).view(32, 2, 4, 4).any(-1).nonzero().tolist()
    later = (
        [[28, 0, t] for t in (1, 2, 3)] if scan == "time" else [[x, 0, 1] for x in range(28, 32)]
    )
    assert changed == later


@given(length=st.integers(2, 150), reach=st.integers(1, 70), norm_first=st.booleans())
def test_local_attention_is_torchs_layer_under_a_band_mask(length, reach, norm_first):
    ours = TransformerLayer(8, heads=2, hidden=16, norm_first=norm_first, reach=reach)
    theirs = nn.TransformerEncoderLayer(
        8, 2, 16, 0, "gelu", batch_first=True, norm_first=norm_first
    )
    theirs.linear1, _, theirs.linear2 = ours.feed_forward
    theirs.self_attn.out_proj = ours.merge
    theirs.self_attn.in_proj_weight.data = torch.cat([ours.query.weight, ours.key_value.weight])
    theirs.self_attn.in_proj_bias.data = torch.cat([ours.query.bias, ours.key_value.bias])
    tokens, index = torch.randn(2, length, 8), torch.arange(length)
    assert_close(ours(tokens), theirs(tokens, (index[:, None] - index).abs() > reach))


def test_the_perceiver_carries_distant_information_through_its_latents():
    block = PerceiverFNO(LINE, 4, 1, 4, latents=3, latent_layers=1).blocks[0]
    for fourier in (block.keys, block.values, block.queries, block.output):
        nn.init.zeros_(fourier.weights)
    field = torch.randn(32, 1, 4)
    assert influence(block, field, 5).all()
    assert torch.autograd.grad(block(field).sum(), block.latents)[0].ne(0).all()
    nn.init.zeros_(block.latent_keys_values[1].weight)
    assert influence(block, field, 5).nonzero().tolist() == [[5, 0]]


def test_codano_follows_a_permutation_of_its_variables_and_takes_new_ones():
    problem = replace(LINE, input_channels=3, output_channels=3)
    model, history = CodaNO(problem, 4, 2, 4, spectral_gain=1), torch.randn(2, 4, 5, 32)
    order = [2, 0, 1]
    nn.init.normal_(model.lifting.encodings[:3].data)
    three, five = model(history[:, :, :3]), model(history)
    assert five.shape == (2, 2, 5, 32)
    assert not torch.allclose(five[:, :, :3], three, atol=1e-4)
    assert not torch.allclose(model(history[:, :, order]), three[:, :, order], atol=1e-4)
    model.lifting.encodings.data[:3] = model.lifting.encodings.data[order]
    assert_close(model(history[:, :, order]), three[:, :, order])


def test_icons_answer_follows_its_prompt():
    model = ICON(LINE, width=8, layers=1, heads=2, head_width=4, examples=2)
    question, given, answers = (
        torch.randn(1, 4, 1, 32),
        torch.randn(2, 4, 1, 32),
        torch.randn(2, 2, 1, 32),
    )
    answer = model(question, (given, answers))
    for prompt in [(given, -answers), (-given, answers), (given, answers.flip(0))]:
        assert not torch.allclose(model(question, prompt), answer, atol=1e-6)


@given(
    axes=st.lists(
        st.tuples(st.integers(8, 300), st.sampled_from([0.5, 1, 2])), min_size=1, max_size=2
    ),
    odd=st.booleans(),
    periodic=st.booleans(),
)
def test_cnos_activation_is_its_authors_resampling(axes, odd, periodic):
    old, new = [n for n, _ in axes], [int(n * factor) + odd for n, factor in axes]
    image, copies = torch.randn(1, 2, *old, dtype=torch.float64), 3 if periodic else 1
    expected = InterpolatingActivation([copies * n for n in new])(image.tile([copies] * len(old)))
    middle = [slice(copies // 2 * n, (copies // 2 + 1) * n) for n in new]
    for small in (0, 10**9):
        with mock.patch("bench.models.layers.antialiased.SMALL_PRODUCT", small):
            ours = AntialiasedActivation(tuple(new), periodic=periodic)(from_image(image))
        assert_close(to_image(ours), expected[(..., *middle)])


@pytest.mark.parametrize("grid", [(2,), (9,), (5, 7)])
@pytest.mark.parametrize("wrap", [False, True])
def test_a_stencil_is_torchs_convolution(grid, wrap):
    ours, image = Stencil(len(grid), 3, 4, wrap=wrap, bias=True), torch.randn(2, 3, *grid)
    theirs = convolution(replace(LINE, grid=grid), 3, 4, wrap=wrap)
    theirs.load_state_dict(ours.state_dict())
    assert_close(to_image(ours(from_image(image))), theirs(image))


def test_cnos_activation_aliases_less_than_a_plain_one():
    # Rectifying mode 11 of 32 makes mode 22, which would fold back onto 10.
    wave = torch.cos(2 * math.pi * 11 * torch.arange(32) / 32).view(32, 1, 1)
    ours, plain = AntialiasedActivation((32,), periodic=True)(wave), leaky_relu(wave)
    assert torch.fft.rfft(ours[:, 0, 0])[10].abs() < 0.5 * torch.fft.rfft(plain[:, 0, 0])[10].abs()


@pytest.mark.parametrize(("grid", "channels"), [((32,), ()), ((32,), (4,)), ((20, 24), (4, 4))])
def test_deeponet_forecasts_lie_in_the_span_of_its_trunk(grid, channels):
    problem = replace(LINE, grid=grid, input_channels=2, output_channels=2)
    model = DeepONet(problem, width=5, channels=channels, activation="tanh").double()
    forecasts = model(torch.randn(30, 4, 2, *grid, dtype=torch.float64))
    assert torch.linalg.matrix_rank(forecasts.transpose(1, 2).flatten(0, 1).flatten(1)) == 5


@pytest.mark.parametrize(
    ("shifted", "wrap", "point", "rows", "columns"),
    [
        (False, False, (5, 1), [4, 5, 6, 7], [0, 1, 2, 3]),
        (True, False, (5, 1), [2, 3, 4, 5], [0, 1]),
        (True, True, (5, 1), [2, 3, 4, 5], [0, 1]),
        (True, True, (0, 3), [0, 1, 6, 7], [2, 3, 4, 5]),
        (True, False, (0, 3), [0, 1], [2, 3, 4, 5]),
    ],
)
def test_swins_windows(shifted, wrap, point, rows, columns):
    sizes = {"width": 4, "heads": 2, "window": 4, "bias_width": 4}
    attention = WindowAttention((8, 10), shifted=shifted, wrap=wrap, **sizes).double()
    seen = influence(attention, torch.randn(1, 8, 10, 4, dtype=torch.float64), (0, *point))[0]
    assert seen.nonzero().tolist() == [[row, column] for row in rows for column in columns]


def test_swins_attention_is_by_cosines_with_a_log_spaced_bias():
    attention = WindowAttention(
        (4,), width=3, heads=1, window=4, shifted=False, wrap=False, bias_width=4
    )
    tokens = torch.randn(4, 3)
    q, k, v = attention.read(tokens).chunk(3, dim=-1)
    offsets = (torch.arange(4.0)[:, None] - torch.arange(4)) * 8 / 3
    bias = attention.bias((offsets.sign() * torch.log2(1 + offsets.abs()) / 3)[..., None])[..., 0]
    logits = 10 * torch.cosine_similarity(q[:, None], k[None], dim=-1) + 16 * bias.sigmoid()
    assert_close(attention(tokens[None])[0], attention.merge(logits.softmax(-1) @ v))


def test_avit_attends_along_single_axes():
    tokens, point = torch.randn(1, 3, 4, 5, 8), (0, 1, 2, 3)
    in_time = influence(AxialAttention(8, 2, axes=(TIME,), periodic=False), tokens, point)
    assert in_time.nonzero().tolist() == [[0, time, 2, 3] for time in range(3)]
    in_space = AxialAttention(8, 2, axes=(ROW, COLUMN), periodic=True)
    cross = [[0, 1, r, c] for r in range(4) for c in range(5) if r == 2 or c == 3]
    assert influence(in_space, tokens, point).nonzero().tolist() == cross
    assert_close(in_space(tokens.roll(2, COLUMN)), in_space(tokens).roll(2, COLUMN))


def test_avit_is_indifferent_to_each_samples_units():
    model = AViT(replace(LINE, grid=(8, 8)), width=12, heads=3, blocks=1, strides=(2, 2)).eval()
    history = torch.randn(2, 4, 1, 8, 8)
    assert_close(model(5 * history + 3), 5 * model(history) + 3, atol=1e-4, rtol=1e-4)


def test_the_unet_sees_far_through_its_coarse_levels_and_wraps():
    problem, history = replace(LINE, grid=(128,)), torch.randn(1, 4, 1, 128)

    def reach(model):
        return influence(lambda x: model(x.mT), history.mT, (..., 64)).any(1).sum()

    shallow, deep = (UNet(problem, 4, levels, coordinates=False) for levels in (1, 4))
    assert reach(shallow) < 32 < 120 < reach(deep)
    assert_close(deep(history.roll(16, -1)), deep(history).roll(16, -1))
