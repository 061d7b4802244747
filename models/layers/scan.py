"""Mamba's selective scan (Gu and Dao, 2023), in plain torch for any device."""

import math
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import pad, silu, softplus

from bench.models.layers.product import Linear

Sequences = Float[Tensor, "step sequence width"]

EXPANSION = 2
STEP_SIZES = (1e-3, 1e-1)


class Mamba(nn.Module):
    """A state-space layer whose step size, input map and output map depend on the input."""

    def __init__(self, width: int, *, state: int) -> None:
        super().__init__()
        inner, rank = EXPANSION * width, math.ceil(width / 16)
        self.sizes = [rank, state, state]
        self.read, self.read_gate = (Linear(width, inner, bias=False) for _ in range(2))
        # A causal convolution of length two: its weights for the last step and this, and its bias.
        self.taps = nn.Parameter(torch.empty(3, inner).uniform_(-(0.5**0.5), 0.5**0.5))
        self.select = Linear(inner, sum(self.sizes), bias=False)
        self.step_size = Linear(rank, inner)
        initial = torch.empty(inner).uniform_(*map(math.log, STEP_SIZES)).exp()
        self.step_size.bias = nn.Parameter(initial.expm1().log())
        self.log_rates = nn.Parameter(torch.arange(1.0, state + 1).log()[:, None].repeat(1, inner))
        self.direct = nn.Parameter(torch.ones(inner))
        self.write = Linear(inner, width, bias=False)

    def forward(self, inputs: Sequences) -> Sequences:
        x = self.read(inputs)
        earlier = pad(x, (0, 0, 0, 0, 1, -1))
        x = silu(torch.addcmul(torch.addcmul(self.taps[2], self.taps[1], x), self.taps[0], earlier))
        step, into_state, from_state = self.select(x).split(self.sizes, dim=-1)
        step = softplus(self.step_size(step))
        # States are (step, state, sequence, inner), so that the long axes are the contiguous ones.
        decay = torch.exp(step[:, None] * -self.log_rates.exp()[:, None])
        states = linear_recurrence(decay, (step * x)[:, None] * into_state.mT[..., None])
        y = torch.addcmul((states * from_state.mT[..., None]).sum(1), self.direct, x)
        outputs: Sequences = self.write(y * silu(self.read_gate(inputs)))
        return outputs


def linear_recurrence(decay: Tensor, drive: Tensor) -> Tensor:
    """Return h along the first axis, where h[t] = decay[t] * h[t - 1] + drive[t]."""
    states: Tensor = _Recurrence.apply(decay, drive)  # type: ignore[no-untyped-call]
    return states


class _Recurrence(torch.autograd.Function):
    """The gradient obeys the same recurrence backwards, so only the states need be kept."""

    @staticmethod
    def forward(ctx: Any, decay: Tensor, drive: Tensor) -> Tensor:
        states = drive.clone(memory_format=torch.contiguous_format)
        for step in range(1, len(states)):
            states[step].addcmul_(decay[step], states[step - 1])
        ctx.save_for_backward(decay, states)
        return states

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        decay, states = ctx.saved_tensors
        of_drive = gradient.clone(memory_format=torch.contiguous_format)
        for step in reversed(range(1, len(states))):
            of_drive[step - 1].addcmul_(decay[step], of_drive[step])
        of_decay = torch.empty_like(states)
        of_decay[0] = 0
        torch.mul(of_drive[1:], states[:-1], out=of_decay[1:])
        return of_decay, of_drive
