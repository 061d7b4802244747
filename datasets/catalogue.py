"""The built-in data sets, each with a discretisation that has converged."""

import math
from dataclasses import replace
from typing import Any

import torch

from bench.datasets.cole_hopf import ColeHopf
from bench.datasets.darcy import DarcySquare, DarcyTriangle
from bench.datasets.equations.advection import Advection
from bench.datasets.equations.allen_cahn import AllenCahn
from bench.datasets.equations.base import Equation
from bench.datasets.equations.burgers import Burgers
from bench.datasets.equations.convected import Convected
from bench.datasets.equations.fisher import Fisher
from bench.datasets.equations.gray_scott import GrayScott
from bench.datasets.equations.heat import Heat
from bench.datasets.equations.nagumo import Nagumo
from bench.datasets.equations.navier_stokes import NavierStokes
from bench.datasets.equations.wave import Wave
from bench.datasets.generator import Generator
from bench.datasets.initial import Patches, SineWaves, VariedField, WithVelocity
from bench.datasets.random_field import GaussianField, MaternField
from bench.datasets.simulation import Simulation


def _line(usual: Simulation, *, sigma: float, length: float = 0.5, **finer: Any) -> Simulation:
    """Add the m-PhOeNIX paper's 1D out-of-distribution fields, given the tops of their ranges."""
    varied = VariedField(sigma=(0.05, sigma), length_scale=(0.01, length))
    unusual = replace(usual, initial=varied, solver_points=512, **finer)
    return replace(usual, out_of_distribution=unusual)


def _plane(equation: Equation, length_scale: float, **solver: Any) -> Simulation:
    usual = Simulation(
        equation=equation,
        initial=GaussianField(length_scale=length_scale),
        dims=2,
        frame_spacing=0.02,
        solver_points=48,
    )
    usual = replace(usual, **solver)
    varied = VariedField(sigma=(0.05, 0.2), length_scale=(0.1, 0.5))
    unusual = replace(usual, initial=varied, solver_points=64, steps_per_frame=3)
    return replace(usual, out_of_distribution=unusual)


def _long(equation: Equation, length_scale: float, **solver: Any) -> Simulation:
    return replace(_plane(equation, length_scale, **solver), out_of_distribution=None)


def _flow(viscosity: float, steps_per_frame: int) -> Simulation:
    return Simulation(
        equation=NavierStokes(viscosity=viscosity),
        initial=MaternField(),
        dims=2,
        frame_spacing=1,
        solver_points=64,
        steps_per_frame=steps_per_frame,
    )


def _pattern(
    feed: float, kill: float, *, level: float, spacing: float, steps: int, points: int = 48
) -> Simulation:
    """The patterns grow at very different rates, so each has its own time between frames."""
    return Simulation(
        equation=GrayScott(feed=feed, kill=kill),
        initial=Patches(level=level),
        dims=2,
        frame_spacing=spacing,
        solver_points=points,
        steps_per_frame=steps,
        graded_start=2,
        precision=torch.float32,
    )


_NAVIER_STOKES = _flow(1e-3, 8)
# On the initial fields' own 1,024 points, their finest mode could not be advected.
_PDEBENCH: dict[str, Any] = {"initial": SineWaves(), "solver_points": 1152, "frame_spacing": 0.05}

CATALOGUE: dict[str, Generator] = {
    "advection_1d": _line(
        Simulation(equation=Advection(), initial=GaussianField(length_scale=0.25)), sigma=1
    ),
    "allen_cahn_1d": _line(
        Simulation(equation=AllenCahn(), solver_points=192, steps_per_frame=3),
        sigma=0.5,
        steps_per_frame=4,
        graded_start=3,
    ),
    "burgers_1d": _line(ColeHopf(), sigma=0.5),
    "heat_1d": _line(Simulation(equation=Heat()), sigma=0.25),
    "nagumo_1d": _line(
        Simulation(equation=Nagumo(), steps_per_frame=2), sigma=1, steps_per_frame=4, graded_start=4
    ),
    "wave_1d": _line(Simulation(equation=Wave()), sigma=0.5, length=0.4),
    "advection_2d": _plane(Advection(velocity=0.01), 0.3),
    "allen_cahn_2d": _plane(AllenCahn(), 0.1),
    "burgers_2d": _plane(Burgers(), 0.25, refinements=7),
    "heat_2d": _plane(Heat(), 0.25),
    "nagumo_2d": _plane(Nagumo(), 0.3),
    "navier_stokes_2d": replace(
        _NAVIER_STOKES,
        # The paper's 2^3 takes the place of the usual field's 7^1.5.
        out_of_distribution=replace(
            _NAVIER_STOKES, initial=MaternField(scale=math.sqrt(2) * 2**3, alpha=5)
        ),
    ),
    "advection_long_2d": _long(Advection(velocity=0.01), 0.3, frame_spacing=1),
    "allen_cahn_long_2d": _long(
        AllenCahn(), 0.1, frame_spacing=0.4, solver_points=96, steps_per_frame=4
    ),
    "burgers_long_2d": _long(
        Burgers(), 0.25, frame_spacing=0.06, solver_points=64, steps_per_frame=2, refinements=7
    ),
    "heat_long_2d": _long(Heat(), 0.25, frame_spacing=1),
    "nagumo_long_2d": _long(Nagumo(), 0.3, frame_spacing=0.6, solver_points=64, steps_per_frame=4),
    "darcy_square_2d": DarcySquare(solver_points=384),
    "darcy_triangle_2d": DarcyTriangle(),
    "burgers_nu2e-2_1d": ColeHopf(equation=Burgers(viscosity=0.02)),
    "burgers_nu1e-2_1d": ColeHopf(equation=Burgers(viscosity=0.01)),
    "burgers_nu4e-3_1d": ColeHopf(equation=Burgers(viscosity=0.004)),
    "gray_scott_spirals_2d": _pattern(0.018, 0.051, level=1.8, spacing=15, steps=8),
    "gray_scott_maze_2d": _pattern(0.029, 0.057, level=0.7, spacing=30, steps=14),
    "gray_scott_spots_2d": _pattern(0.03, 0.062, level=0.7, spacing=60, steps=26),
    "gray_scott_worms_2d": _pattern(0.058, 0.065, level=0.7, spacing=550, steps=100, points=60),
    "navier_stokes_nu4e-3_2d": _flow(4e-3, 6),
    "navier_stokes_nu2e-3_2d": _flow(2e-3, 6),
    "navier_stokes_nu5e-4_2d": _flow(5e-4, 14),
    **{
        name: Simulation(equation=Convected(still=still), initial=WithVelocity(), steps_per_frame=8)
        for name, still in {"heat_convection_1d": Heat(), "nagumo_advection_1d": Nagumo()}.items()
    },
    "pdebench_advection_1d": Simulation(equation=Advection(velocity=0.4), **_PDEBENCH),
    "pdebench_burgers_1d": ColeHopf(equation=Burgers(viscosity=0.01 / math.pi), **_PDEBENCH),
    "pdebench_reaction_diffusion_1d": Simulation(
        equation=Fisher(),
        initial=SineWaves(unit_range=True),
        frame_spacing=0.01,
        solver_points=1024,
        steps_per_frame=2,
        graded_start=6,
    ),
}
