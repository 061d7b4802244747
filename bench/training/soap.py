"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from bench.models.layers.product import product

MOMENTUM = 0.9
VARIANCE_MEMORY = 0.99
COVARIANCE_MEMORY = 0.95
COVARIANCE_EVERY = 2
BASIS_EVERY = 20
# The eigenbasis of a longer axis would cost more than it saves.
LONGEST_AXIS = 256


class Soap(torch.optim.Optimizer):
    """Each parameter is read as a stack of matrices, which share one basis for each side.

    Vectors, and axes longer than `LONGEST_AXIS`, get plain Adam. Weight decay is decoupled.
    """

    def __init__(self, parameters: Iterable[Tensor], *, lr: float, weight_decay: float = 0) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            used = [parameter for parameter in group["params"] if parameter.grad is not None]
            states = [self.state[parameter] for parameter in used]
            gradients = list(map(_observed_gradient, used, states))
            _change_bases([state for state in states if _basis_is_due(state["steps"])])
            gradients = list(map(_rotated, gradients, states))
            for parameter, state, update in zip(
                used, states, _adam(gradients, states), strict=True
            ):
                for axis, basis in state["bases"].items():
                    update = _along(axis, update, basis.T)
                if group["weight_decay"]:
                    update.add_(_matrices(parameter), alpha=group["weight_decay"])
                _matrices(parameter).sub_(update, alpha=group["lr"])


def _matrices(tensor: Tensor) -> Tensor:
    """Return a real view whose last two axes are the ones that map channels to channels."""
    if tensor.ndim > 2 and tensor.shape[-1] < tensor.shape[1]:
        # A convolution's weight is (out, in, *kernel).
        tensor = tensor.movedim((0, 1), (-2, -1))
    return torch.view_as_real(tensor).movedim(-1, 0) if tensor.is_complex() else tensor


def _along(axis: int, tensor: Tensor, matrix: Tensor) -> Tensor:
    if axis == -1:
        return product(tensor.flatten(0, -2), matrix).view(tensor.shape)
    stack = tensor.reshape(-1, *tensor.shape[-2:])
    return product(matrix.T.expand(len(stack), -1, -1), stack).view(tensor.shape)


def _observed_gradient(parameter: Tensor, state: dict[str, Any]) -> Tensor:
    assert parameter.grad is not None
    gradient = _matrices(parameter.grad).contiguous()
    if not state:
        sizes = {axis: gradient.shape[axis] for axis in (-2, -1) if parameter.ndim > 1}
        sizes = {axis: n for axis, n in sizes.items() if 1 < n <= LONGEST_AXIS}
        state.update(
            steps=0,
            mean=torch.zeros_like(gradient),
            variance=torch.zeros_like(gradient),
            covariances={axis: gradient.new_zeros(n, n) for axis, n in sizes.items()},
            bases={axis: gradient.new_ones(n).diag() for axis, n in sizes.items()},
        )
    if state["steps"] % COVARIANCE_EVERY == 0:
        for axis, covariance in state["covariances"].items():
            rows = gradient.transpose(axis, -1).flatten(0, -2)
            covariance.mul_(COVARIANCE_MEMORY).add_(product(rows.T, rows))
    return gradient


def _rotated(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    for axis, basis in state["bases"].items():
        gradient = _along(axis, gradient, basis)
    state["steps"] += 1
    return gradient


def _basis_is_due(steps: int) -> bool:
    return steps % BASIS_EVERY == 0 or steps in (2, 4, 8)


def _change_bases(states: list[dict[str, Any]]) -> None:
    sides = [(state, axis) for state in states for axis in state["covariances"]]
    if not sides:
        return
    bases = _eigenbases([state["covariances"][axis] for state, axis in sides])
    for (state, axis), basis in zip(sides, bases, strict=True):
        overlap = state["bases"][axis].T @ basis
        state["mean"] = _along(axis, state["mean"], overlap)
        state["variance"] = _along(axis, state["variance"], overlap.square())
        state["bases"][axis] = basis.contiguous()


def _eigenbases(covariances: list[Tensor]) -> list[Tensor]:
    """Solve on the host, in one round trip. A GPU's solver would wait for it at every matrix."""

    def unpacked(vector: Tensor) -> list[Tensor]:
        parts = vector.split([covariance.numel() for covariance in covariances])
        return [part.view_as(like).clone() for part, like in zip(parts, covariances, strict=True)]

    # A diverged gradient must reach the loss, where it is noticed, and not stop the solver here.
    on_host = unpacked(parameters_to_vector(covariances).nan_to_num().cpu().double())
    rows = [torch.linalg.eigh(covariance).eigenvectors.T.flatten() for covariance in on_host]
    return [basis.T for basis in unpacked(torch.cat(rows).to(covariances[0]))]


def _adam(gradients: list[Tensor], states: list[dict[str, Any]]) -> tuple[Tensor, ...]:
    means = [state["mean"] for state in states]
    variances = [state["variance"] for state in states]
    torch._foreach_lerp_(means, gradients, 1 - MOMENTUM)
    torch._foreach_mul_(variances, VARIANCE_MEMORY)
    torch._foreach_addcmul_(variances, gradients, gradients, 1 - VARIANCE_MEMORY)
    deviations = torch._foreach_sqrt(variances)
    torch._foreach_add_(deviations, 1e-8)
    torch._foreach_mul_(deviations, [_bias(state["steps"]) for state in states])
    return torch._foreach_div(means, deviations)


def _bias(steps: int) -> float:
    return float((1 - MOMENTUM**steps) / (1 - VARIANCE_MEMORY**steps) ** 0.5)
