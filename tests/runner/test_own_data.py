"""Runs on a user's files."""

import os

import numpy as np
import pytest
import torch

import bench
from bench.cli import main
from bench.registry import MODELS
from bench.training import samples
from bench.training.predictor import Predictor
from tests import files
from tests.helpers import plan_of, run_here, without_timings

LEARNED = [name for name, entry in MODELS.items() if not entry.yardstick]


def on(path, **options):
    return {"suite": None, "files": {"files": [str(path)], **options}}


def task_of(plan):
    (task,) = plan.experiments[0].settings.data.values()
    return task


def test_a_steady_problem_from_the_command_line_at_two_resolutions(tmp_path, capsys, monkeypatch):
    for name, (count, grid) in {
        "train": (40, (12, 20)),
        "test": (5, (12, 20)),
        "fine": (6, (24, 40)),
    }.items():
        given = files.waves(count, 1, *grid, seed=count)[:, 0]
        np.savez(tmp_path / f"{name}.npz", a=given, u=given**2)
    monkeypatch.chdir(tmp_path)
    options = "--data train.npz --test-data test.npz --test-data fine.npz --key u --input-key a"
    options += " --axes nxy --profile smoke --set training.epochs=40 --out out"
    assert main(["run", *options.split()]) == 0
    printed, results = capsys.readouterr().out, bench.load_results(tmp_path / "out")
    assert ("train.npz" in printed, "regenerated" in printed) == (True, False)
    scores = results.metrics.query("metric == 'rel_l2'").set_index(["evaluation", "model"])
    assert list(scores.loc["test"].index) == ["fno", "unet", "linear", "mean"]
    assert scores["value"]["test_fine", "fno"] < scores["value"]["test_fine", "mean"] / 3
    assert scores["status"]["test_fine", "unet"] == "n/a"

    data = bench.load_dataset(tmp_path / "test.npz", key="u", input_key="a", axes="nxy")
    miss = bench.load_model(tmp_path / "out", "fno")(data.constants[:, None]).numpy() - data.fields
    norms = [np.linalg.norm(values.reshape(5, -1), axis=1) for values in (miss, data.fields)]
    assert (norms[0] / norms[1]).mean() == pytest.approx(scores["value"]["test", "fno"], rel=1e-5)


@pytest.mark.parametrize("grid", [(19,), (9, 14)])
@pytest.mark.parametrize("steady", [False, True])
def test_every_model_fits_a_small_odd_grid_with_channels_and_inputs(tmp_path, grid, steady):
    fields = np.stack([files.waves(12, 5, *grid, seed=seed) for seed in range(3)], axis=2)
    np.savez(
        tmp_path / "a.npz", u=fields[:, 0, :2] if steady else fields[:, :, :2], a=fields[:, 0, 2]
    )
    space = "xy"[: len(grid)]
    source = on(
        tmp_path / "a.npz", key=[f"u:n{'t' * (not steady)}c{space}"], input_key=[f"a:n{space}"]
    )
    plan = plan_of({"training.frames_per_call": 2}, models=LEARNED, profile="quick", **source)
    assert sum(bool(row.not_applicable) for row in plan.experiments[0].rows) == 1
    batch = torch.from_numpy(fields[:3, :1] if steady else fields[:3])
    for job in (job for job in plan.jobs.values() if job.kind == "train"):
        predictor = Predictor(job.model, job.lessons[0].task)
        history, target = predictor.split(batch)
        assert predictor(history).shape == target.shape == (3, 1 if steady else 3, 2, *grid)


def test_periodic_tricks_need_periodic_data(tmp_path):
    np.save(tmp_path / "u.npy", fields := files.waves(20, 8, 32))

    def tricks(path, **options):
        job = next(iter(plan_of(models="wno", **on(path, **options)).jobs.values()))
        lesson, architecture = job.lessons[0], job.model.architecture
        wraps = lesson.task.problem.periodic, architecture.get("padding") == "periodic"
        return *wraps, lesson.homogeneous, "coordinates" in architecture

    assert tricks(tmp_path / "u.npy", axes="ntx") == (False,) * 4
    # A periodic problem may still have a forcing that is fixed in space.
    assert tricks(tmp_path / "u.npy", axes="ntx", periodic=True) == (True, True, False, False)
    assert tricks(files.pdebench_1d(tmp_path / "a.hdf5", fields)) == (True,) * 4
    assert tricks(tmp_path / "a.hdf5", periodic=False) == (False,) * 4


@pytest.mark.parametrize(
    ("frames", "settings", "expected"),
    [
        (201, {}, (10, 20, 256, "Frames 0 to 145 of 201 are used, one in 5.")),
        (21, {}, (10, 11, 256, "Frames 0 to 20 of 21 are used.")),
        (2, {}, (1, 1, 256, "Frames 0 to 1 of 2 are used.")),
        (
            21,
            {"data.output_frames": 18, "data.points": 100},
            (3, 18, 64, "Frames 0 to 20 of 21 are used."),
        ),
        (
            21,
            {"data.windows": 2, "data.first_frame": 1, "data.stride": 1},
            (5, 5, 1024, "Frames 1 to 20 of 21 are used, in 2 windows."),
        ),
    ],
)
def test_frames_and_stride_fit_the_file(tmp_path, frames, settings, expected):
    path = files.pdebench_1d(tmp_path / "a.hdf5", files.waves(10, frames, 1024))
    task = task_of(plan_of(settings, profile="quick", models="fno", **on(path)))
    problem = task.problem
    assert (problem.input_frames, problem.output_frames, *problem.grid, task.remarks[0]) == expected


def test_few_samples_get_more_epochs_unless_the_user_sets_them(tmp_path):
    path = files.pdebench_1d(tmp_path / "a.hdf5", files.waves(123, 4, 16))
    plans = (
        plan_of(s, profile="quick", models="fno", **on(path)) for s in ({}, {"training.epochs": 2})
    )
    assert [next(iter(plan.jobs.values())).steps for plan in plans] == [3500, 20]


@pytest.mark.parametrize(
    "fields", ["zero", "constant", "zero channel", "zero sample", "zero frame"]
)
def test_constant_data_give_finite_results(tmp_path, fields):
    values = np.stack([files.waves(12, 6, 16, seed=seed) for seed in range(2)], axis=2)
    place = {
        "zero channel": np.s_[:, :, 1],
        "zero sample": np.s_[[0, 10, 11]],
        "zero frame": np.s_[:, 4],
    }
    values[place.get(fields, ...)] = 7 * (fields == "constant")
    np.save(tmp_path / "u.npy", values)
    for loss in ("trajectory", "frames"):
        results = run_here(
            tmp_path, {"training.loss": loss}, models="fno", **on(tmp_path / "u.npy", axes="ntcx")
        )
        assert set(results.metrics["status"]) == {"ok"}
        assert np.isfinite(results.metrics["value"]).all()


def test_a_channels_units_do_not_change_what_is_learned(tmp_path):
    values = np.stack([files.waves(20, 6, 16, seed=seed) for seed in range(2)], axis=2)
    learned = []
    for unit in (1, 2**17):
        np.save(tmp_path / "u.npy", values * np.array([[1], [unit]]))
        metrics = run_here(tmp_path, models="fno", **on(tmp_path / "u.npy", axes="ntcx")).metrics
        learned.append(
            metrics.query("model == 'fno' and metric == 'rel_l2[array_0]'")["value"].tolist()
        )
    assert learned[0] == pytest.approx(learned[1], rel=1e-4)


def test_streaming_gives_the_same_results_as_memory(tmp_path, monkeypatch):
    force = files.waves(24, 2, 8, 12)
    path = files.pdebench_incompressible(
        tmp_path / "a.h5", np.stack([files.waves(24, 4, 8, 12)] * 3, 2), force
    )
    held = without_timings(run_here(tmp_path / "held", models="fno", **on(path)))
    reads, real = [], samples.Streamed.__getitem__
    monkeypatch.setattr(samples, "IN_MEMORY_BYTES", 1)
    monkeypatch.setattr(samples.Streamed, "__getitem__", lambda s, i: reads.append(i) or real(s, i))
    streamed = without_timings(run_here(tmp_path / "streamed", models="fno", **on(path)))
    assert held.query("model != 'linear'").equals(streamed.query("model != 'linear'"))
    assert any(isinstance(read, torch.Tensor) for read in reads)


def test_a_held_out_sample_is_never_trained_on(tmp_path):
    fields = files.waves(30, 4, 16)
    np.save(tmp_path / "all.npy", fields)
    np.save(tmp_path / "some.npy", fields[5:9])
    task = task_of(
        plan_of(**on(tmp_path / "all.npy", axes="ntx", test_files=[str(tmp_path / "some.npy")]))
    )
    assert task.train.samples == 27 - 4
    assert "train: 4 samples are left out, as they are also held out." in task.remarks


def test_a_run_follows_the_files_contents_and_not_its_date(tmp_path):
    path, fields = tmp_path / "u.npy", files.waves(20, 4, 16)

    def keys():
        np.save(path, fields)
        os.utime(path, (0, 0))
        return plan_of(models="fno", **on(path, axes="ntx")).jobs.keys()

    first = keys()
    assert keys() == first
    fields[3, 2, 1] += 1
    assert keys().isdisjoint(first)


def test_nothing_is_forecast_outside_a_masked_domain():
    plan = plan_of(models="fno", methods="scratch", tasks="darcy_triangle_2d")
    job = next(iter(plan.jobs.values()))
    data = bench.load_dataset("darcy_triangle_2d", 2, profile="smoke")
    forecast = Predictor(job.model, job.lessons[0].task)(data.constants[:, None])
    assert np.array_equal(forecast[:, 0, 0] != 0, data.constants[:, 1] == 1)


@pytest.mark.parametrize("kind", ["volume", "nothing"])
def test_a_whole_run_on_a_volume_and_on_nothing_but_zeros(tmp_path, kind):
    fields = np.stack([files.waves(12, 4, 6, 8, 10, seed=seed) for seed in range(5)], axis=2)
    fields = fields if kind == "volume" else np.zeros((12, 4, 3, 16))
    path = files.pdebench_flow(tmp_path / "a.hdf5", fields)
    results = bench.run(data=path, profile="smoke", out=tmp_path / "out")
    assert results.ok
    assert "density" in (results.folder / "tables" / "channels.md").read_text()
    assert (results.folder / "figures" / "sample_a.png").exists()
