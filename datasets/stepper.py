"""The one time stepper: fourth-order exponential Runge-Kutta (Cox and Matthews, 2002)."""

import math
from collections.abc import Callable

import torch
from jaxtyping import Float
from torch import Tensor

from bench.datasets.equations.base import Equation, NonlinearEquation
from bench.datasets.grid import Field, SpectralGrid, Spectrum

CONTOUR_POINTS = 32


def solve(
    equation: Equation,
    initial: Field,
    *,
    frames: int,
    frame_spacing: float,
    steps_per_frame: int = 1,
    graded_start: int = 0,
) -> Float[Tensor, "sample time channel *space"]:
    """Evolve a batch of periodic fields. The first frame is the initial field.

    With `graded_start` = n, the time up to the next frame is cut at 1/2, 1/4, ... 1/2^n of it, and
    each piece gets a frame's steps.
    """
    grid = SpectralGrid(points=initial.shape[-1], dims=initial.ndim - 2)
    dt = frame_spacing / steps_per_frame
    halvings = [graded_start, *range(graded_start, 0, -1)]
    state = equation.to_state(grid.to_spectrum(initial))
    steps = {n: _make_step(equation, grid, dt / 2**n, state.dtype) for n in {0, *halvings}}
    trajectory = [initial]
    for frame in range(1, frames):
        for n in halvings if frame == 1 else [0]:
            for _ in range(steps_per_frame):
                state = steps[n](state)
        trajectory.append(grid.to_field(equation.observe(state)))
    return torch.stack(trajectory, dim=1)


def _make_step(
    equation: Equation, grid: SpectralGrid, dt: float, dtype: torch.dtype
) -> Callable[[Spectrum], Spectrum]:
    exponent = dt * equation.linear(grid).to(torch.complex128)
    whole, half = exponent.exp().to(dtype), (exponent / 2).exp().to(dtype)
    if not isinstance(equation, NonlinearEquation):
        return lambda state: whole * state

    # The weights cancel badly near zero, so each is averaged over a circle around its argument
    # (Kassam and Trefethen, 2005).
    turns = (torch.arange(CONTOUR_POINTS, dtype=torch.float64) + 0.5) / CONTOUR_POINTS
    z = exponent[..., None] + torch.exp(2j * math.pi * turns)
    midpoint = dt * (((z / 2).exp() - 1) / z).mean(-1)
    first = dt * ((-4 - z + z.exp() * (4 - 3 * z + z**2)) / z**3).mean(-1)
    middle = 2 * dt * ((2 + z + z.exp() * (z - 2)) / z**3).mean(-1)
    last = dt * ((-4 - 3 * z - z**2 + z.exp() * (4 - z)) / z**3).mean(-1)
    midpoint, first, middle, last = (weight.to(dtype) for weight in (midpoint, first, middle, last))

    def step(state: Spectrum) -> Spectrum:
        drifted = half * state
        slope = equation.nonlinear(state, grid)
        a = drifted.addcmul(midpoint, slope)
        slope_a = equation.nonlinear(a, grid)
        slope_b = equation.nonlinear(drifted.addcmul(midpoint, slope_a), grid)
        slope_c = equation.nonlinear((half * a).addcmul_(midpoint, 2 * slope_b - slope), grid)
        result = (whole * state).addcmul_(first, slope).addcmul_(middle, slope_a + slope_b)
        return result.addcmul_(last, slope_c)

    return step
