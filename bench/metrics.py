"""Errors of forecasts. Each reduces over a sample's own axes, so batch size cannot matter."""

import torch
from jaxtyping import Float
from torch import Tensor

Trajectories = Float[Tensor, "sample time channel *space"]


def relative_l2(prediction: Trajectories, target: Trajectories) -> Float[Tensor, " sample"]:
    """Return ||prediction - target|| / ||target|| over each whole trajectory."""
    return _norm(prediction - target, kept_axes=1) / _norm(target, kept_axes=1)


def relative_l2_by_frame(
    prediction: Trajectories, target: Trajectories
) -> Float[Tensor, "sample time"]:
    return _norm(prediction - target, kept_axes=2) / _norm(target, kept_axes=2)


def nmae(prediction: Trajectories, target: Trajectories) -> Float[Tensor, " sample"]:
    """Return the mean absolute error over the target's range."""
    lowest, highest = target.flatten(1).aminmax(dim=1)
    return (prediction - target).abs().flatten(1).mean(1) / (highest - lowest + 1e-7)


def mse(prediction: Trajectories, target: Trajectories) -> Float[Tensor, " sample"]:
    return (prediction - target).square().flatten(1).mean(1)


def _norm(fields: Tensor, *, kept_axes: int) -> Tensor:
    norm: Tensor = torch.linalg.vector_norm(fields.flatten(kept_axes), dim=-1)
    return norm
