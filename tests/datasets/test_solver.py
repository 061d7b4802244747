import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.special import ive
from torch.testing import assert_close

from bench.datasets.catalogue import CATALOGUE
from bench.datasets.cole_hopf import ColeHopf
from bench.datasets.equations.advection import Advection
from bench.datasets.equations.allen_cahn import AllenCahn
from bench.datasets.equations.burgers import Burgers
from bench.datasets.equations.convected import Convected
from bench.datasets.equations.fisher import Fisher
from bench.datasets.equations.gray_scott import GrayScott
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


def test_taylor_green_vortices_only_decay():
    x, y = 2 * math.pi * positions(16)[:, None], 2 * math.pi * positions(16)
    exact = 4 * math.pi * x.sin() * y.sin() * torch.exp(-8 * math.pi**2 * 4e-3 * TIMES[..., None])
    solved = evolve(NavierStokes(viscosity=4e-3, forcing=0), exact[0], steps=16)
    assert_close(solved, exact, atol=1e-9, rtol=0)


@pytest.mark.parametrize(
    ("line", "plane"),
    [
        (Advection(velocity=0.1), Advection(velocity=0.05)),
        (Heat(diffusivity=5e-3), Heat()),
        (AllenCahn(diffusivity=5e-3), AllenCahn()),
        (Nagumo(diffusivity=5e-3), Nagumo()),
    ],
)
def test_a_plane_wave_in_2d_follows_its_1d_equation(line, plane):
    # Along s = 3 x - y, d/dx + d/dy is 2 d/ds. Along s = 2 x + y, the Laplacian is 5 d^2/ds^2.
    a, b = (3, -1) if isinstance(line, Advection) else (2, 1)
    along = (a * torch.arange(96)[:, None] + b * torch.arange(96)) % 96
    initial = 0.1 * torch.sin(2 * math.pi * positions(96))
    assert_close(evolve(plane, initial[along]), evolve(line, initial)[:, along], atol=1e-6, rtol=0)


def test_burgers_in_2d_acts_along_both_axes():
    along = (torch.arange(64)[:, None] + torch.arange(64)) % 64
    initial = 0.01 + 0.02 * torch.sin(2 * math.pi * positions(64))
    # Twice the velocity at twice the viscosity is the same flow, twice as fast.
    exact = ColeHopf(frame_spacing=0.4, solver_points=64).evolve(initial[None, None], 30, 64)[
        0, :, 0
    ]
    assert_close(evolve(Burgers(), initial[along], 4).float(), exact[:, along], atol=1e-6, rtol=0)


@pytest.mark.parametrize("viscosity", [1e-3, 2e-2])
def test_the_exact_burgers_solution_agrees_with_the_stepper(viscosity):
    x, equation = 2 * math.pi * positions(512), Burgers(viscosity=viscosity)
    initial = 0.07 + 0.1 * x.sin() + 0.03 * (3 * x).cos()
    exact = ColeHopf(equation=equation).evolve(initial[None, None, ::4], 30, 256)[0, :, 0]
    assert_close(exact, evolve(equation, initial, 32)[:, ::2].float(), atol=1e-6, rtol=0)


def test_the_exact_burgers_solution_refuses_what_float64_cannot_hold():
    steep = 10 * torch.sin(2 * math.pi * positions(128))[None, None]
    with pytest.raises(ArithmeticError, match="too low"):
        ColeHopf().evolve(steep, 2, 16)


def test_pdebenchs_burgers_loses_energy_at_the_viscosity_nu_over_pi():
    simulation = replace(CATALOGUE["pdebench_burgers_1d"], frame_spacing=0.002)
    u = simulation.generate("a", split="test", samples=1, frames=52, points=2048, seed=0).fields
    u = u[0, -3:, 0].astype(float)
    loss = ((u[0] ** 2).mean() - (u[2] ** 2).mean()) / 2 / 0.004
    slope = 2048 * (np.roll(u[1], -1) - u[1])
    assert loss / (slope**2).mean() == pytest.approx(0.01 / math.pi, rel=2e-3)


def test_pdebenchs_advection_moves_at_beta():
    u = CATALOGUE["pdebench_advection_1d"].generate(
        "a", split="test", samples=3, frames=4, points=200, seed=0
    )
    np.testing.assert_allclose(u.fields[:, 3], np.roll(u.fields[:, 0], 12, -1), atol=1e-6)


def method_of_lines(slope, initial, times):
    def flat(_, state):
        return slope(state.reshape(initial.shape)).ravel()

    path = solve_ivp(
        flat, (0, times[-1]), initial.numpy().ravel(), t_eval=times, rtol=1e-8, atol=1e-10
    )
    return torch.from_numpy(path.y.T).view(len(times), *initial.shape)


def second_derivative(u, axis):
    near, far = (np.roll(u, n, axis) + np.roll(u, -n, axis) for n in (1, 2))
    return u.shape[axis] ** 2 * (16 * near - far - 30 * u) / 12


def test_fisher_matches_finite_differences_and_grows_to_one():
    initial = 0.5 + 0.5 * torch.sin(4 * math.pi * positions(96))[None]
    times = 0.01 * np.arange(6)
    exact = method_of_lines(
        lambda u: 0.5 * second_derivative(u, -1) + 10 * u * (1 - u), initial, times
    )
    solved = solve(
        Fisher(), initial[None], frames=101, frame_spacing=0.01, steps_per_frame=2, graded_start=6
    )[0]
    assert_close(solved[:6], exact, atol=1e-5, rtol=0)
    assert solved[-1].mean() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("still", "reacts"), [(Heat(), 0), (Nagumo(), 1)])
def test_convection_matches_finite_differences(still, reacts):
    x = 2 * math.pi * positions(256)
    u, velocity = 0.1 * (2 * x).sin(), 0.02 + 0.05 * x.cos()

    def slope(u):
        near, far = (np.roll(u, -n) - np.roll(u, n) for n in (1, 2))
        carried = velocity.numpy() * 256 * (8 * near - far) / 12
        return 1e-3 * second_derivative(u, 0) - carried + reacts * u * (1 - u) * (u + 0.5)

    solved = solve(
        Convected(still=still),
        torch.stack([u, velocity])[None],
        frames=30,
        frame_spacing=0.2,
        steps_per_frame=8,
    )[0]
    assert_close(solved[:, 0], method_of_lines(slope, u, TIMES[:, 0].numpy()), atol=1e-5, rtol=0)
    assert_close(solved[-1, 1], velocity)


def test_gray_scott_matches_finite_differences():
    x, y = 2 * math.pi * positions(96)[:, None], 2 * math.pi * positions(96)
    patch = (x.cos() + (2 * y).sin() - 2).exp()
    initial, equation = torch.stack([1 - patch / 2, patch / 3]), GrayScott(feed=0.03, kill=0.062)

    def slope(state):
        (u, v), spread = (
            state,
            1e-5 / 0.4**2 * sum(second_derivative(state, axis) for axis in (1, 2)),
        )
        return np.stack(
            [2 * spread[0] - u * v**2 + 0.03 * (1 - u), spread[1] + u * v**2 - 0.092 * v]
        )

    solved = solve(equation, initial[None], frames=3, frame_spacing=20, steps_per_frame=20)[0]
    assert_close(solved, method_of_lines(slope, initial, [0, 20, 40]), atol=1.5e-4, rtol=0)


@given(coarse=st.integers(8, 21), fine=st.integers(5, 50))
def test_interpolation_samples_the_same_function(coarse, fine):
    def function(points):
        x, y = 2 * math.pi * positions(points)[:, None], 2 * math.pi * positions(points)
        return (3 * x - y).sin() + (coarse // 2 * y).cos()

    sampled = SpectralGrid(points=coarse, dims=2).interpolate(function(coarse), fine)
    assert_close(sampled, function(fine))
