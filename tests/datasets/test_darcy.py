import math

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import bench
from bench.datasets.darcy import DarcySquare, solve_darcy, solve_triangle


def nodes(cells):
    axis = torch.arange(cells + 1, dtype=torch.float64) / cells
    return axis[:, None], axis


def manufactured_error(cells):
    """The pressure sin(pi x) sin(2 pi y) under the permeability 1 + x + 3 y."""
    (x, y), half, pi = nodes(cells), 0.5 / cells, math.pi
    exact = (pi * x).sin() * (2 * pi * y).sin()
    slopes = pi * (pi * x).cos() * (2 * pi * y).sin() + 6 * pi * (pi * x).sin() * (2 * pi * y).cos()
    permeability = 1 + x + 3 * y
    source = 5 * pi**2 * permeability * exact - slopes
    along_x, along_y = permeability[:-1, 1:-1] + half, permeability[1:-1, :-1] + 3 * half
    return (solve_darcy(along_x, along_y, source[1:-1, 1:-1]) - exact).abs().max()


def test_the_square_converges_to_a_manufactured_solution_at_second_order():
    coarse, fine = manufactured_error(16), manufactured_error(32)
    assert (math.log2(coarse / fine), fine < 4e-3) == (pytest.approx(2, abs=0.1), True)


def test_one_material_gives_the_torsion_of_a_square():
    uniform = DarcySquare(low=2, high=2).one(np.random.default_rng(0), 128)[0]
    assert uniform[64, 64].item() == pytest.approx(0.0736714 / 2, rel=2e-4)


def test_the_stored_permeability_is_the_one_that_gave_the_pressure():
    data = bench.load_dataset("darcy_square_2d", 2, points=128)
    pressure, permeability = data.fields[:, 0, 0].astype(float), data.constants[:, 0]
    around = [np.s_[:, 2:, 1:-1], np.s_[:, :-2, 1:-1], np.s_[:, 1:-1, 2:], np.s_[:, 1:-1, :-2]]
    inner = np.s_[:, 1:-1, 1:-1]
    laplacian = 128**2 * (sum(pressure[side] for side in around) - 4 * pressure[inner])
    for value in (3, 12):
        assert np.median(laplacian[permeability[inner] == value]) == pytest.approx(
            -1 / value, rel=0.02
        )


def test_the_triangle_converges_to_a_harmonic_function_plus_a_parabola():
    errors = []
    for cells in (16, 32):
        x, y = nodes(cells)
        exact, inside = (2 * x).exp() * (2 * y).sin() - 1.5 * x**2, x + y < 1 + 1e-9
        pressure, edge, mask = solve_triangle(exact, source=3)
        assert_close(mask, inside.double())
        assert_close(edge[0], exact[0])
        assert not edge[1:4, 1:4].any()
        errors.append((pressure - exact * inside).abs().max())
    assert (math.log2(errors[0] / errors[1]), errors[1] < 1e-4) == (pytest.approx(2, abs=0.1), True)
