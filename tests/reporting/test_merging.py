import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.cli import main
from bench.plugins import load_plugins
from bench.store.run_folder import RunFolder
from tests import files
from tests.helpers import errors, run_here, without_timings

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path):
    def make(name, settings=None, **request):
        request = {"models": "fno", "methods": "scratch", "tasks": "heat_1d"} | request
        results, folder = (
            run_here(tmp_path / name / "jobs", settings, **request),
            RunFolder(tmp_path / name),
        )
        for key, record in results.records.items():
            folder.jobs.write(key, record)
        (folder.path / "run.json").write_text(results.plan.model_dump_json())
        return folder.path

    return make


def test_a_model_joins_a_run_that_has_no_weights_as_if_they_had_run_together(run, tmp_path):
    published, mine = run("published", seeds=2), run("mine", models="wno", seeds=2)
    for weights in published.glob("jobs/*.safetensors"):
        weights.unlink()
    before = sorted(published.rglob("*"))
    assert main(["report", str(published), str(mine), "--out", str(tmp_path / "both")]) == 0
    merged = bench.load_results(tmp_path / "both")
    together = bench.load_results(run("together", models="fno,wno", seeds=2))
    pd.testing.assert_frame_equal(without_timings(merged), without_timings(together))
    assert sorted(published.rglob("*")) == before
    assert bench.load_model(merged.folder, "wno", seed=1).task.name == "heat_1d"


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"data.samples": 30}, {}, "data.heat_1d.train.samples is 40 there, 30 here"),
        ({"data.seed": 1}, {}, "seed is 0 there, 1 here"),
        ({"data.points": 16}, {}, "grid is (32,) there, (16,) here"),
        ({"training.epochs": 3}, {}, "training.epochs is 2 there, 3 here"),
        (
            {"models.wno.training.epochs": 3},
            {},
            "wno has a budget of its own: epochs is 2 there, 3",
        ),
        ({"models.fno.width": 6}, {"models": "fno"}, "models.fno.architecture.width is 8 there, 6"),
        ({}, {"tasks": "wave_1d"}, "pretraining_tasks is"),
    ],
)
def test_runs_that_differ_are_refused(run, capsys, tmp_path, settings, options, message):
    folders = run("a"), run("b", settings, **{"models": "wno"} | options)
    assert main(["report", *map(str, folders), "--out", str(tmp_path / "both")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "both").exists()


def test_a_changed_solver_is_noticed_although_the_settings_agree(run, tmp_path, monkeypatch):
    first = run("a")
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "other cache"))
    monkeypatch.setattr(
        "bench.datasets.equations.heat.Heat.linear", lambda _, grid: 2e-3 * grid.laplacian
    )
    with pytest.raises(bench.BadInput, match="data of heat_1d differ: persistence scores"):
        bench.report(first, run("b", models="wno"), out=tmp_path / "both")


def test_other_hardware_and_fewer_seeds_are_marked(run, tmp_path, monkeypatch):
    first = run("a", seeds=2)
    monkeypatch.setattr("bench.plan.environment._processor", lambda: "an abacus")
    merged = bench.report(first, run("b", models="wno"), out=tmp_path / "both")
    summary = pd.read_csv(merged.folder / "tables" / "summary.csv", index_col="model")
    assert list(summary["machine"][["fno", "wno"]]) == ["A", "B"]
    assert list(summary["heat_1d_ci95"][["fno", "wno"]].isna()) == [False, True]
    notes = (merged.folder / "tables" / "summary.md").read_text()
    assert ("B: an abacus" in notes, "One seed only" in notes) == (True, True)


def test_a_folder_of_runs_stands_for_them_all(run, tmp_path):
    other = run("published/b", suite="operators_1d", models="wno")
    run("published/a")
    merged = bench.report(tmp_path / "published", out=tmp_path / "all")
    assert set(merged.metrics["suite"]) == {"sequential_1d", "operators_1d"}
    assert errors(merged, "wno", "scratch").equals(
        errors(bench.load_results(other), "wno", "scratch")
    )
    table = pd.read_csv(
        merged.folder / "tables" / "mphoenix_table1_1d.csv", index_col="row", dtype=str
    )
    assert list(table["heat_1d"][["FNO", "WNO"]] == "not run") == [True, False]
    beside = bench.report(tmp_path / "published", run("mine", models="unet"), out=tmp_path / "few")
    assert set(beside.metrics["model"]) & {"fno", "wno", "unet"} == {"fno", "unet"}


def test_an_edited_model_is_not_taken_for_its_earlier_self(run, tmp_path):
    folders = []
    for width in (4, 6):
        plugin = tmp_path / "my_model.py"
        plugin.write_text(f"{(EXAMPLES / 'my_model.py').read_text()}\nWIDTH = {width}\n")
        load_plugins(plugin)
        folders.append(run(f"width {width}", models="my_model"))
    with pytest.raises(bench.BadInput, match=r"models\.my_model\.code is"):
        bench.report(*folders, out=tmp_path / "both")


def test_the_recorded_command_repeats_the_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("my data.npy", files.waves(12, 4, 16))
    settings = {"training.loss": "mse", "models.fno.coordinates": False, "data.stride": 2}
    choice = {"axes": "N,T,X", "periodic": True, "models": ["fno"], "settings": settings}
    first = bench.run(data="my data.npy", profile="smoke", seeds=2, **choice)
    capsys.readouterr()
    assert main(shlex.split(first.plan.origins[0].command)[3:]) == 0
    assert (capsys.readouterr().err, list(first.folder.parent.iterdir())) == ("", [first.folder])


def test_a_packed_run_is_small_and_reports_the_same(smoke, tmp_path):
    packed = bench.report(smoke.folder, out=tmp_path / "packed", pack=True)
    for name in ("metrics.csv", "frames.csv", "tables/summary.tex"):
        assert (packed.folder / name).read_bytes() == (smoke.folder / name).read_bytes()
    assert not list(packed.folder.rglob("*.safetensors"))
    stored = [packed.folder / name for name in ("run.json", "jobs.json.xz")]
    assert sum(file.stat().st_size for file in stored) < (smoke.folder / "run.json").stat().st_size
    with pytest.raises(bench.BadInput, match="holds the run itself"):
        bench.report(smoke.folder, out=smoke.folder, pack=True)
    stored[1].write_bytes(stored[1].read_bytes()[:-50])
    with pytest.raises(bench.BadInput, match="xz is missing or damaged"):
        bench.load_results(packed.folder)
