"""Our solvers beside exponax's, each on one core, from the same fields to the same accuracy.

The truth is our solver with half the spacing and a quarter of the step. exponax gets the cheapest
order, grid and step that are as near to it as our data are, and its compilation is not timed.
"""

import itertools
import math
import os
from dataclasses import replace

import numpy as np
import pytest
import torch

from bench.datasets.catalogue import CATALOGUE
from bench.datasets.grid import SpectralGrid
from bench.datasets.simulation import Simulation
from tests.perf.steps import in_turns

# Stored data are float32, so nothing is gained below this.
ROUNDING = 2e-7


@pytest.fixture(scope="module")
def jax():
    # XLA starts a thread for each core that it may use.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    yield jax
    os.sched_setaffinity(0, cores)


def stepper(name, ours, points, dt, order):
    import exponax

    equation, where = ours.equation, (ours.dims, 1.0, points, dt)
    if name.startswith("heat"):
        return exponax.stepper.Diffusion(*where, diffusivity=equation.diffusivity)
    if name.startswith("allen_cahn"):
        options = {"diffusivity": equation.diffusivity, "dealiasing_fraction": 1}
        return exponax.stepper.reaction.AllenCahn(*where, order=order, **options)
    if name.startswith("burgers"):
        options = {"single_channel": True, "conservative": True, "dealiasing_fraction": 1}
        return exponax.stepper.Burgers(
            *where, diffusivity=equation.viscosity, order=order, **options
        )

    class Forced(exponax.stepper.NavierStokesVorticity):
        def _build_nonlinear_fun(self, derivative_operator):
            convection = super()._build_nonlinear_fun(derivative_operator)
            phase = 2 * math.pi * exponax.make_grid(2, 1.0, points).sum(0, keepdims=True)
            force = exponax.fft(equation.forcing * (np.sin(phase) + np.cos(phase)))
            return lambda spectrum: convection(spectrum) + force

    # Its stream function has the other sign.
    options = {"diffusivity": equation.viscosity, "vorticity_convection_scale": -1}
    return Forced(*where, order=order, **options)


@pytest.mark.parametrize(
    "name", ["heat_1d", "allen_cahn_1d", "burgers_1d", "allen_cahn_2d", "navier_stokes_2d"]
)
def test_generation(jax, name):
    import exponax

    ours = CATALOGUE[name]
    frames, points = (30, 257) if ours.dims == 1 else (20, 64)
    grid = SpectralGrid(points=ours.solver_points, dims=ours.dims)
    initial = ours.initial.draw([np.random.default_rng(n) for n in range(ours.batch)], grid)
    finer = {"solver_points": 2 * grid.points, "steps_per_frame": 4 * ours.steps_per_frame}
    truth = replace(ours, **finer).evolve(
        grid.interpolate(initial, 2 * grid.points), frames, points
    )

    def error(solve):
        misses = (solve() - truth).flatten(1).norm(dim=1) / truth.flatten(1).norm(dim=1)
        return misses.nan_to_num(math.inf).max().item()

    def theirs(own_points, steps, order):
        step = stepper(name, ours, own_points, ours.frame_spacing / steps, order)
        frame = exponax.RepeatedStepper(step, steps)
        solve = jax.jit(jax.vmap(exponax.rollout(frame, frames - 1, include_init=True)))
        start = grid.interpolate(initial, own_points).numpy()
        own = SpectralGrid(points=own_points, dims=ours.dims)
        return lambda: own.interpolate(torch.from_dlpack(solve(start)), points).float()

    def solve_ours():
        return ours.evolve(initial, frames, points)

    goal, stepped = 1.2 * max(error(solve_ours), ROUNDING), type(ours) is Simulation
    grids = [grid.points * n for n in ((1,) if stepped else (4, 6, 8))]
    steps = [round(ours.steps_per_frame * n) or 1 for n in (0.5, 0.75, 1, 1.5, 2, 4)]
    trials = itertools.product(grids, steps if stepped else (16, 32, 64, 128), (2, 4))
    for trial in sorted(set(trials), key=math.prod):
        if (reached := error(solve := theirs(*trial))) <= goal:
            break
    assert reached <= goal
    fast, slow = in_turns(solve_ours, solve)
    print(
        f"\n{name}: {fast * 1e3:.1f} ms against {slow * 1e3:.1f}: {slow / fast:.1f}x; errors "
        f"{error(solve_ours):.1e} and {reached:.1e}; their points, steps and order: {trial}"
    )
