"""The m-PhOeNIX paper's data sets (its tables 5 and 6), each with a converged discretisation."""

from bench.datasets.equations.advection import Advection
from bench.datasets.equations.allen_cahn import AllenCahn
from bench.datasets.equations.burgers import Burgers
from bench.datasets.equations.heat import Heat
from bench.datasets.equations.nagumo import Nagumo
from bench.datasets.equations.navier_stokes import NavierStokes
from bench.datasets.equations.wave import Wave
from bench.datasets.random_field import GaussianField, MaternField
from bench.datasets.simulation import Simulation


def advection_1d() -> Simulation:
    return Simulation(equation=Advection(), initial=GaussianField(length_scale=0.25))


def allen_cahn_1d() -> Simulation:
    return Simulation(equation=AllenCahn(), solver_points=192, steps_per_frame=3)


def burgers_1d() -> Simulation:
    return Simulation(equation=Burgers(), solver_points=512, steps_per_frame=24)


def heat_1d() -> Simulation:
    return Simulation(equation=Heat())


def nagumo_1d() -> Simulation:
    return Simulation(equation=Nagumo(), steps_per_frame=2)


def wave_1d() -> Simulation:
    return Simulation(equation=Wave())


def navier_stokes_2d() -> Simulation:
    return Simulation(
        equation=NavierStokes(),
        initial=MaternField(),
        dims=2,
        frame_spacing=1,
        solver_points=64,
        steps_per_frame=8,
    )
