import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.special import ive
from torch.testing import assert_close

from bench.datasets.equations.advection import Advection
from bench.datasets.equations.allen_cahn import AllenCahn
from bench.datasets.equations.burgers import Burgers
from bench.datasets.equations.heat import Heat
from bench.datasets.equations.nagumo import Nagumo
from bench.datasets.equations.navier_stokes import NavierStokes
from bench.datasets.equations.wave import Wave
from bench.datasets.grid import SpectralGrid
from bench.datasets.stepper import solve

TIMES = 0.2 * torch.arange(30, dtype=torch.float64)[:, None]
waves = given(mode=st.integers(1, 12), phase=st.floats(0, 6), points=st.integers(32, 65))


def positions(points):
    return torch.arange(points, dtype=torch.float64) / points


def evolve(equation, initial, steps=1):
    trajectory = solve(
        equation, initial[None, None], frames=30, frame_spacing=0.2, steps_per_frame=steps
    )
    return trajectory[0, :, 0]


@waves
def test_heat_decays_each_mode_at_its_rate(mode, phase, points):
    k, x = 2 * math.pi * mode, positions(points)
    exact = torch.exp(-1e-3 * k**2 * TIMES) * torch.sin(k * x + phase)
    assert_close(evolve(Heat(), exact[0]), exact, atol=1e-12, rtol=0)


@waves
def test_advection_moves_right_at_its_velocity(mode, phase, points):
    exact = torch.sin(2 * math.pi * mode * (positions(points) - 0.05 * TIMES) + phase)
    assert_close(evolve(Advection(), exact[0]), exact, atol=1e-12, rtol=0)


@waves
def test_wave_follows_dalembert(mode, phase, points):
    x, travelled = positions(points), math.sqrt(0.1) * TIMES
    halves = [torch.sin(2 * math.pi * mode * (x + s * travelled) + phase) / 2 for s in (1, -1)]
    exact = sum(halves) + 0.3
    assert_close(evolve(Wave(), exact[0]), exact, atol=1e-12, rtol=0)


def test_burgers_matches_cole_hopf_through_a_shock():
    amplitude, viscosity, x = 0.1, 1e-3, positions(512).numpy()
    n = np.arange(1, 200)[:, None, None]
    z = amplitude / (4 * math.pi * viscosity)
    terms = 2 * ive(n, z) * np.exp(-viscosity * (2 * math.pi * n) ** 2 * TIMES.numpy())
    potential = ive(0, z) + (terms * np.cos(2 * math.pi * n * x)).sum(0)
    slope = -(2 * math.pi * n * terms * np.sin(2 * math.pi * n * x)).sum(0)
    exact = torch.from_numpy(-2 * viscosity * slope / potential)
    solved = evolve(Burgers(), amplitude * torch.sin(2 * math.pi * positions(512)), steps=16)
    assert (solved - exact).norm() / exact.norm() < 1e-7


@pytest.mark.parametrize(
    ("equation", "reaction"),
    [(AllenCahn(), lambda u: u - u**3), (Nagumo(), lambda u: u * (1 - u) * (u + 0.5))],
)
def test_reactions_match_finite_differences(equation, reaction):
    x = positions(256)
    initial = 0.1 * torch.sin(2 * math.pi * x) + 0.05 * torch.cos(6 * math.pi * x)

    def slope(_, u):
        near, far = np.roll(u, 1) + np.roll(u, -1), np.roll(u, 2) + np.roll(u, -2)
        return 1e-3 * 256**2 * (16 * near - far - 30 * u) / 12 + reaction(u)

    times = TIMES[:, 0].numpy()
    exact = solve_ivp(slope, (0, times[-1]), initial.numpy(), t_eval=times, rtol=1e-9, atol=1e-11)
    assert_close(evolve(equation, initial, 4), torch.from_numpy(exact.y.T), atol=2e-5, rtol=0)


def test_the_stepper_is_fourth_order():
    # A constant field follows the ordinary equation u' = u - u^3.
    exact = 0.1 * TIMES.exp() / (1 + 0.01 * (TIMES.mul(2).exp() - 1)).sqrt()
    initial = torch.full((8,), 0.1, dtype=torch.float64)
    coarse, fine = ((evolve(AllenCahn(), initial, n) - exact).abs().max() for n in (2, 4))
    assert math.log2(coarse / fine) == pytest.approx(4, abs=0.3)


def test_navier_stokes_follows_a_forced_exact_solution():
    # A function of x + y does not advect itself, so each mode decays or relaxes to the forcing.
    phase, t = 2 * math.pi * (positions(16)[:, None] + positions(16)), TIMES[..., None]
    rate = 1e-3 * 8 * math.pi**2
    forced = 0.1 * (phase.sin() + phase.cos()) * (1 - torch.exp(-rate * t)) / rate
    exact = forced + torch.exp(-4 * rate * t) * torch.cos(2 * phase)
    assert_close(evolve(NavierStokes(), exact[0]), exact, atol=1e-12, rtol=0)


def test_navier_stokes_advects_vorticity_with_its_own_velocity():
    # The stream function sin x + cos 2y gives (u, v) = (d/dy, -d/dx) of it.
    k, grid = 2 * math.pi, SpectralGrid(points=16, dims=2)
    x, y = k * positions(16)[:, None], k * positions(16)
    vorticity = k**2 * (x.sin() + 4 * (2 * y).cos())
    u, v = -2 * k * (2 * y).sin(), -k * x.cos()
    exact = -(u * k**3 * x.cos() + v * -8 * k**3 * (2 * y).sin())
    slope = NavierStokes(forcing=0).nonlinear(grid.to_spectrum(vorticity[None, None]), grid)
    assert_close(grid.to_field(slope)[0, 0], exact, atol=1e-8, rtol=0)
