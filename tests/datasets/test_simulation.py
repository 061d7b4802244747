from dataclasses import fields, replace

import numpy as np
import pytest

import bench
from bench.datasets.dataset import Dataset
from bench.datasets.grid import SpectralGrid
from bench.datasets.random_field import GaussianField
from bench.registry import DATASETS


def generate(simulation, **changes):
    defaults = {"split": "train", "samples": 2, "frames": 4, "points": 16, "seed": 0}
    return simulation.generate("task", **defaults | changes).fields


@pytest.mark.parametrize("name", list(DATASETS))
def test_halving_the_step_and_the_spacing_changes_no_sample(name, monkeypatch):
    coarse = DATASETS[name].load()()
    samples, frames, points = (100, 30, 257) if coarse.dims == 1 else (5, 20, 64)
    monkeypatch.setattr("bench.datasets.simulation.BATCH", samples)
    fine = replace(
        coarse, solver_points=2 * coarse.solver_points, steps_per_frame=2 * coarse.steps_per_frame
    )
    ours, finer = (
        generate(s, samples=samples, frames=frames, points=points) for s in (coarse, fine)
    )
    change = np.linalg.norm((ours - finer).reshape(samples, -1), axis=1)
    assert (change / np.linalg.norm(finer.reshape(samples, -1), axis=1)).max() < 1e-5


@pytest.mark.parametrize("name", list(DATASETS))
def test_every_parameter_changes_the_data(name, monkeypatch):
    monkeypatch.setattr("bench.datasets.simulation.BATCH", 2)
    simulation = DATASETS[name].load()()
    variants = [replace(simulation, frame_spacing=simulation.frame_spacing / 2)]
    for attribute in ("equation", "initial"):
        part = getattr(simulation, attribute)
        for field in fields(part):
            value = getattr(part, field.name)
            changed = replace(part, **{field.name: value - 1 if field.type is int else 1.5 * value})
            variants.append(replace(simulation, **{attribute: changed}))
    original = generate(simulation)
    for variant in variants:
        assert not np.allclose(generate(variant), original, rtol=0, atol=1e-6), variant


def test_a_sample_does_not_depend_on_how_many_are_asked_for():
    few, many = (bench.load_dataset("nagumo_1d", n, points=16).fields for n in (3, 70))
    assert many.shape == (70, 30, 1, 16)
    assert np.array_equal(few, many[:3])


def test_splits_seeds_and_tasks_share_no_initial_field():
    choices = [{}, {"split": "validation"}, {"split": "test"}, {"seed": 1}]
    sets = [bench.load_dataset(name, 60, **c) for name in ("heat_1d", "wave_1d") for c in choices]
    initial = np.concatenate([dataset.fields[:, 0, 0] for dataset in sets])
    assert len(np.unique(initial.round(5), axis=0)) == 8 * 60


def test_a_finer_grid_samples_the_same_solution():
    coarse, fine = (bench.load_dataset("burgers_1d", 2, points=n).fields for n in (257, 514))
    np.testing.assert_allclose(coarse, fine[..., ::2], atol=1e-7)


def test_the_random_field_has_the_papers_covariance():
    streams = [np.random.default_rng(index) for index in range(20_000)]
    field = GaussianField(sigma=0.1, length_scale=0.1).draw(streams, SpectralGrid(points=20))[:, 0]
    distance = np.minimum(np.arange(20), 20 - np.arange(20)) / 20
    covariance = (field[:, :1] * field).mean(0)
    np.testing.assert_allclose(covariance, 0.01 * np.exp(-(distance**2) / 0.02), atol=3e-4)


def test_the_cache_holds_hdf5_and_replaces_a_damaged_file(empty_cache):
    first = bench.load_dataset("heat_1d", 3)
    (file,) = empty_cache.glob("data/*.h5")
    assert np.array_equal(Dataset.read(file).fields, first.fields)
    file.write_bytes(file.read_bytes()[:3000])
    assert np.array_equal(bench.load_dataset("heat_1d", 3).fields, first.fields)
