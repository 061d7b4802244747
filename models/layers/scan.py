"""Mamba's selective scan (Gu and Dao, 2023), in plain torch for any device."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import pad, silu, softplus

from bench.models.layers.product import product

Sequences = Float[Tensor, "step sequence width"]

EXPANSION = 2
STEP_SIZES = (1e-3, 1e-1)
# So many states are worked on at once: by whether on a CPU, where they should stay in its cache.
STATES_AT_ONCE = {True: 2**19, False: 2**26}
FEWEST_SEQUENCES = 64


class Mamba(nn.Module):
    """A state-space layer whose step size, input map and output map depend on the input."""

    def __init__(self, width: int, *, state: int) -> None:
        super().__init__()
        inner, rank = EXPANSION * width, math.ceil(width / 16)
        self.sizes = [rank, state, state]
        self.read, self.read_gate = (nn.Linear(width, inner, bias=False) for _ in range(2))
        # A causal convolution of length two: its weights for the last step and this, and its bias.
        self.taps = nn.Parameter(torch.empty(3, inner).uniform_(-(0.5**0.5), 0.5**0.5))
        self.select = nn.Linear(inner, sum(self.sizes), bias=False)
        self.step_size = nn.Linear(rank, inner)
        initial = torch.empty(inner).uniform_(*map(math.log, STEP_SIZES)).exp()
        self.step_size.bias = nn.Parameter(initial.expm1().log())
        self.log_rates = nn.Parameter(torch.arange(1.0, state + 1).log()[:, None].repeat(1, inner))
        self.direct = nn.Parameter(torch.ones(inner))
        self.write = nn.Linear(inner, width, bias=False)

    def forward(self, inputs: Sequences) -> Sequences:
        """Inside, all is (step, channel, sequence): the long axis is then the contiguous one."""
        columns = inputs.mT
        x, (last, this, bias) = _apply(self.read, columns), self.taps[..., None]
        x = silu(torch.addcmul(bias, this, x).addcmul_(last, pad(x, (0, 0, 0, 0, 1, -1))))
        step, into_state, from_state = _apply(self.select, x).split(self.sizes, dim=1)
        step = softplus(_apply(self.step_size, step) + self.step_size.bias[:, None])
        y = selective_scan(-self.log_rates.exp(), step, step * x, into_state, from_state)
        y = torch.addcmul(y, self.direct[:, None], x) * silu(_apply(self.read_gate, columns))
        return _apply(self.write, y).mT


def _apply(layer: nn.Linear, columns: Tensor) -> Tensor:
    return product(layer.weight.expand(len(columns), -1, -1), columns)


def selective_scan(rates: Tensor, *inputs: Tensor) -> Tensor:
    """Return y[t] = C[t] . h[t], where h[t] = exp(step[t] rates) h[t - 1] + B[t] drive[t].

    `rates` are (state, inner). The inputs are step, drive, B and C, each (t, channel, sequence).
    """
    y: Tensor = _Scan.apply(rates, *(each.to(rates.dtype) for each in inputs))
    return y


class _Scan(torch.autograd.Function):
    """The states are far larger than all else, so they are never kept, but worked out again."""

    @staticmethod
    def forward(ctx: Any, rates: Tensor, *inputs: Tensor) -> Tensor:
        ctx.save_for_backward(rates, *inputs)
        pieces = []
        for step, drive, into_state, from_state in _chunks(rates, *inputs):
            _, states = _states(rates, step, drive, into_state)
            pieces.append(states.mul_(from_state[:, :, None]).sum(1))
        return torch.cat(pieces, dim=-1)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        rates, *inputs = ctx.saved_tensors
        of_rates, pieces = torch.zeros_like(rates), []
        for step, drive, into_state, from_state, of_y in _chunks(rates, *inputs, gradient):
            decay, states = _states(rates, step, drive, into_state)
            # The gradient obeys the same recurrence, backwards.
            of_states = of_y[:, None] * from_state[:, :, None]
            decays, slopes = decay.unbind(), of_states.unbind()
            for t in reversed(range(1, len(states))):
                slopes[t - 1].addcmul_(decays[t], slopes[t])
            of_exponent = decay
            of_exponent[0] = 0
            of_exponent[1:].mul_(states[:-1]).mul_(of_states[1:])
            of_from = states.mul_(of_y[:, None]).sum(2)
            of_step = torch.mul(of_exponent, rates[..., None], out=states).sum(1)
            of_rates += of_exponent.mul_(step[:, None]).sum(0).sum(-1)
            of_drive = torch.mul(of_states, into_state[:, :, None], out=states).sum(1)
            pieces.append((of_step, of_drive, of_states.mul_(drive[:, None]).sum(2), of_from))
        return of_rates, *(torch.cat(parts, dim=-1) for parts in zip(*pieces, strict=True))


def _chunks(rates: Tensor, *inputs: Tensor) -> Iterator[list[Tensor]]:
    fitting = STATES_AT_ONCE[rates.is_cpu] // (len(inputs[0]) * rates.numel())
    size = max(1, fitting // FEWEST_SEQUENCES) * FEWEST_SEQUENCES
    for chunk in zip(*(each.split(size, dim=-1) for each in inputs), strict=True):
        yield [each.contiguous() for each in chunk]


def _states(rates: Tensor, step: Tensor, drive: Tensor, into: Tensor) -> tuple[Tensor, Tensor]:
    """Return the decays and the states, both (t, state, inner, sequence)."""
    decay = (step[:, None] * (rates[..., None] / math.log(2))).exp2_()
    states = drive[:, None] * into[:, :, None]
    each = states.unbind()
    for earlier, state, factor in zip(each, each[1:], decay[1:], strict=False):
        state.addcmul_(factor, earlier)
    return decay, states
