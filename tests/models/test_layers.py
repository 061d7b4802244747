import pytest
import torch
from torch.testing import assert_close

from bench.models.layers import product as products
from bench.models.layers.attention import attend
from bench.models.layers.mish import Mish


def test_mish_and_its_slope_are_torchs_even_far_from_zero():
    x = torch.cat([torch.linspace(-20, 20, 4001), torch.tensor([-1e4, -90, 90, 1e4])])
    x.requires_grad_()
    ours, theirs = Mish()(x), torch.nn.functional.mish(x)
    assert_close(ours, theirs, atol=2e-6, rtol=1e-6)
    slopes = [torch.autograd.grad(y.sum(), x)[0] for y in (ours, theirs)]
    assert_close(*slopes, atol=2e-6, rtol=1e-6)


@pytest.mark.parametrize("large", [0, 10**9])
@pytest.mark.parametrize("added", [False, True])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("frozen", [None, 0, 1])
def test_products_and_their_gradients_are_torchs(monkeypatch, large, added, transposed, frozen):
    monkeypatch.setattr(products, "LARGE", large)
    pair = [torch.randn(27, 25).T, torch.randn(30, 27).T]
    pair = pair if transposed else [matrix.contiguous() for matrix in pair]
    field = torch.randn(25, 6, 5)
    inputs = [t.requires_grad_() for i, t in enumerate([*pair, *[field] * added]) if i != frozen]
    ours = products.add_product(field + 0, *pair).flatten(1) if added else products.product(*pair)
    theirs = pair[0] @ pair[1] + added * field.flatten(1)
    assert_close(ours, theirs)
    for direction in (torch.randn(25, 30), torch.ones(()).expand(25, 30)):
        gradients = [
            torch.autograd.grad(y, inputs, direction, retain_graph=True) for y in (ours, theirs)
        ]
        assert_close(*gradients)


def test_stacked_products_keep_float32s_precision_and_torchs_settings():
    pair = [torch.randn(50, n, 64, requires_grad=True) for n in (20, 64)]
    before = torch.backends.mkldnn.matmul.fp32_precision
    ours, exact = products.product(*pair), pair[0].double() @ pair[1].double()
    assert (ours - exact).norm() < 1e-6 * exact.norm()
    gradients = [torch.autograd.grad(y.square().sum(), pair) for y in (ours, exact)]
    for gradient, reference in zip(*gradients, strict=True):
        assert (gradient - reference).norm() < 1e-6 * reference.norm()
    assert torch.backends.mkldnn.matmul.fp32_precision == before


def test_attention_is_the_same_whether_or_not_its_bias_is_learned():
    inputs, bias = torch.randn(3, 4, 7, 6), torch.randn(2, 7, 7)
    fixed, learned = (
        attend(*inputs, heads=2, bias=b) for b in (bias, bias.clone().requires_grad_())
    )
    assert_close(learned, fixed)
