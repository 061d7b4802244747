from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest

import bench
from bench.datasets.catalogue import CATALOGUE
from bench.datasets.generator import Generator
from bench.datasets.grid import SpectralGrid
from bench.datasets.initial import SineWaves
from bench.datasets.random_field import GaussianField
from bench.registry import DATASETS
from tests.convergence import SETS, changes, tolerance

DISCRETISATION = {"dims", "solver_points", "steps_per_frame", "graded_start", "refinements"}
DISCRETISATION |= {"precision", "out_of_distribution"}


def batches_of(monkeypatch, samples):
    monkeypatch.setattr(Generator, "batch", samples)


def test_every_data_set_is_listed():
    assert DATASETS.keys() == CATALOGUE.keys()


@pytest.mark.parametrize(("name", "split"), SETS)
def test_halving_the_step_and_the_spacing_changes_no_sample(name, split, monkeypatch):
    samples = 2 if CATALOGUE[name].dims == 2 else 50 if split == "test" else 10
    batches_of(monkeypatch, samples)
    assert changes(name, split, samples).max() < tolerance(name)


def variants(part):
    """Yield the part with each of its parameters changed in turn, however deep it lies."""
    for name in (field.name for field in fields(part) if field.name not in DISCRETISATION):
        value = getattr(part, name)
        if is_dataclass(value):
            changed = variants(value)
        elif isinstance(value, tuple):
            changed = [(1.5 * value[0], value[1]), (value[0], 1.5 * value[1])]
        elif isinstance(value, bool):
            changed = [not value]
        else:
            changed = [value // 2 if name in ("highest_mode", "cells") else 1.5 * value]
        yield from (replace(part, **{name: other}) for other in changed)


@pytest.mark.parametrize(("name", "split"), SETS)
def test_every_parameter_changes_the_data(name, split, monkeypatch):
    batches_of(monkeypatch, 1)
    usual = CATALOGUE[name].out_of_distribution if split == "ood" else CATALOGUE[name]
    if name.startswith("darcy"):
        usual = replace(usual, solver_points=32)
    choice = {"split": "train", "samples": 1, "frames": 2, "points": 16, "seed": 0}
    original = usual.generate("task", **choice).fields
    changed = list(variants(usual))
    assert len(changed) > 2
    for variant in changed:
        assert np.abs(variant.generate("task", **choice).fields - original).max() > 0, variant


def test_a_sample_does_not_depend_on_how_many_are_asked_for():
    few, many = (bench.load_dataset("nagumo_1d", n, points=16).fields for n in (3, 70))
    assert many.shape == (70, 30, 1, 16)
    assert np.array_equal(few, many[:3])


def test_splits_seeds_and_tasks_share_no_initial_field():
    choices = [{}, {"split": "validation"}, {"split": "test"}, {"split": "ood"}, {"seed": 1}]
    sets = [bench.load_dataset(name, 60, **c) for name in ("heat_1d", "wave_1d") for c in choices]
    initial = np.concatenate([dataset.fields[:, 0, 0] for dataset in sets])
    assert len(np.unique(initial.round(5), axis=0)) == 10 * 60


@pytest.mark.parametrize(
    ("name", "points"), [("burgers_1d", 257), ("allen_cahn_2d", 20), ("darcy_triangle_2d", 16)]
)
def test_super_resolution_has_the_test_samples_on_a_grid_twice_as_fine(name, points):
    coarse, fine = (
        bench.load_dataset(name, 2, points=points, split=s) for s in ("test", "super_resolution")
    )
    every_other = [slice(None, None, 2)] * len(coarse.grid)
    np.testing.assert_allclose(coarse.fields, fine.fields[..., *every_other], atol=1e-6)


def test_the_random_field_has_the_papers_covariance():
    streams = [np.random.default_rng(index) for index in range(20_000)]
    field = GaussianField(sigma=0.1, length_scale=0.1).draw(streams, SpectralGrid(points=20))[:, 0]
    distance = np.minimum(np.arange(20), 20 - np.arange(20)) / 20
    covariance = (field[:, :1] * field).mean(0)
    np.testing.assert_allclose(covariance, 0.01 * np.exp(-(distance**2) / 0.02), atol=3e-4)


def test_pdebenchs_initial_fields_have_its_modes_its_mean_and_its_windows():
    streams, grid = (
        [np.random.default_rng(index) for index in range(3000)],
        SpectralGrid(points=1024),
    )
    waves = SineWaves().draw(streams, grid)[:, 0].numpy()
    amplitudes = np.abs(np.fft.rfft(waves, norm="forward"))
    windowed = np.abs(waves[:, :20]).max(1) < 1e-6
    plain = (amplitudes[:, [5, 7, *range(9, 20)]].max(1) < 4e-3) & ~windowed
    assert set(np.nonzero(amplitudes[plain] > 0.05)[1]) == {0, 1, 2, 3, 4, 6, 8}
    # Two constants of variance 1/6 remain, or three if one mode is drawn twice.
    assert (amplitudes[plain, 0] ** 2).mean() == pytest.approx(2.25 / 6, rel=0.1)
    assert windowed.mean() == pytest.approx(0.1, abs=0.02)
    assert np.median(np.abs(waves[plain, 0] - waves[plain, -1])) < 1e-12
    scaled = SineWaves(unit_range=True).draw(streams[:5], grid).aminmax(dim=-1)
    np.testing.assert_allclose(np.hstack(scaled), [[0, 1]] * 5, atol=1e-12)


def test_a_velocity_is_a_constant_input():
    data = bench.load_dataset("heat_convection_1d", 200, points=16)
    assert (data.fields.shape, data.constants.shape) == ((200, 30, 1, 16), (200, 1, 16))
    assert data.constants.std() == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize("name", [name for name in CATALOGUE if name.startswith("gray_scott")])
def test_gray_scotts_patterns_move_too_much_for_persistence(name):
    data = bench.load_dataset(name, 10).fields
    change, future = (a.reshape(10, -1) for a in (data[:, 10:] - data[:, 9:10], data[:, 10:]))
    assert (np.linalg.norm(change, axis=1) / np.linalg.norm(future, axis=1)).mean() > 0.2


def test_the_cache_holds_hdf5_and_replaces_a_damaged_file(empty_cache):
    first = bench.load_dataset("heat_1d", 3)
    (file,) = empty_cache.glob("data/*.h5")
    assert np.array_equal(bench.load_dataset(file).fields, first.fields)
    file.write_bytes(file.read_bytes()[:3000])
    assert np.array_equal(bench.load_dataset("heat_1d", 3).fields, first.fields)
