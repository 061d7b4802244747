"""Errors of forecasts. Each reduces over a sample's own axes, so batch size cannot matter.

Where a target is zero throughout, a relative error is the root mean squared error instead.
"""

import math

import torch
from jaxtyping import Float
from torch import Tensor

Trajectories = Float[Tensor, "sample time channel *space"]
ByPlane = Float[Tensor, "sample time channel"]

BANDS = {"low": slice(4), "mid": slice(4, 12), "high": slice(12, None)}


def relative_l2(prediction: Trajectories, target: Trajectories) -> Float[Tensor, " sample"]:
    """Return ||prediction - target|| / ||target|| over each whole trajectory."""
    return _relative(prediction, target, kept_axes=1)


def relative_l2_by_frame(
    prediction: Trajectories, target: Trajectories
) -> Float[Tensor, "sample time"]:
    return _relative(prediction, target, kept_axes=2)


def relative_l2_by_channel(
    prediction: Trajectories, target: Trajectories
) -> Float[Tensor, "sample channel"]:
    return _relative(prediction.transpose(1, 2), target.transpose(1, 2), kept_axes=2)


def nmae(prediction: Trajectories, target: Trajectories) -> Float[Tensor, " sample"]:
    """Return the mean absolute error over the target's range."""
    lowest, highest = target.flatten(1).aminmax(dim=1)
    return (prediction - target).abs().flatten(1).mean(1) / (highest - lowest + 1e-7)


def mse(prediction: Trajectories, target: Trajectories) -> Float[Tensor, " sample"]:
    return (prediction - target).square().flatten(1).mean(1)


def rmse(prediction: Trajectories, target: Trajectories) -> ByPlane:
    return (prediction - target).square().flatten(3).mean(3).sqrt()


def nrmse(prediction: Trajectories, target: Trajectories) -> ByPlane:
    return _relative(prediction, target, kept_axes=3)


def vrmse(prediction: Trajectories, target: Trajectories) -> ByPlane:
    return rmse(prediction, target) / (target.flatten(3).var(3) + 1e-7).sqrt()


def boundary_rmse(prediction: Trajectories, target: Trajectories) -> ByPlane:
    """A point counts once for each face that it lies on."""
    error = prediction - target
    faces = [error.narrow(axis, end, 1) for axis in range(3, error.ndim) for end in (0, -1)]
    return torch.cat([face.flatten(3) for face in faces], dim=3).square().mean(3).sqrt()


def error_spectrum(
    prediction: Trajectories, target: Trajectories
) -> Float[Tensor, "sample time channel shell"]:
    """Return the squared Fourier coefficients of the error, summed over shells of whole radius.

    Of two conjugate modes one counts, in any direction. The last shell is the shortest axis's.
    """
    grid, device = target.shape[3:], target.device
    power = torch.fft.fftn(prediction - target, dim=tuple(range(3, target.ndim)), norm="forward")
    axes = [(torch.arange(n, device=device) + n // 2) % n - n // 2 for n in grid]
    modes = torch.stack(torch.meshgrid(*axes, indexing="ij")).flatten(1)
    own_conjugate = (2 * modes % torch.tensor(grid, device=device)[:, None] == 0).all(0)
    shell = modes.square().sum(0).double().sqrt().long()
    power = power.flatten(3).abs().square() * (1 + own_conjugate) / 2
    shells = power.new_zeros(*power.shape[:3], sum(grid)).index_add_(3, shell, power)
    kept: Tensor = shells[..., : min(grid) // 2 + 1]
    return kept


def _relative(prediction: Tensor, target: Tensor, *, kept_axes: int) -> Tensor:
    error, size = (
        torch.linalg.vector_norm(fields.flatten(kept_axes), dim=-1)
        for fields in (prediction - target, target)
    )
    ratio: Tensor = error / size.where(size > 0, math.sqrt(math.prod(target.shape[kept_axes:])))
    return ratio
