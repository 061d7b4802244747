"""Whole runs, with real workers."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
import torch
from torch import nn

import bench
from tests.helpers import errors, without_timings

SMALL = {"profile": "smoke", "device": "cpu", "tasks": "nagumo_1d,heat_1d,wave_1d"}
MAIN = ["-m", "bench", "run", "--suite", "sequential_1d", "--profile", "smoke", "--device", "cpu"]


def test_a_run_folder_is_complete(smoke):
    written = pd.read_csv(smoke.folder / "metrics.csv")
    pd.testing.assert_frame_equal(written, smoke.metrics, rtol=1e-12, atol=0)
    assert set(written["status"]) == {"ok"}
    assert len(written.query("metric == 'rel_l2' and evaluation == 'test'")) == 11 * 5 * 6
    for name in ("summary.csv", "transfer.md", "forgetting_mphoenix_gates+adapters.tex"):
        assert (smoke.folder / "tables" / name).stat().st_size
    for name in ("accuracy_mphoenix.pdf", "forgetting_fno_finetune.png"):
        assert (smoke.folder / "figures" / name).stat().st_size
    recorded = json.loads((smoke.folder / "run.json").read_text())
    assert recorded["format_version"] == 3
    assert recorded["origins"][0]["environment"]["libraries"]["torch"] == torch.__version__


def test_a_killed_run_resumed_on_one_worker_equals_an_unbroken_one_on_two(
    smoke, empty_cache, tmp_path, python
):
    out = tmp_path / "out"
    victim = subprocess.Popen([sys.executable, *MAIN, "--out", out], stderr=subprocess.DEVNULL)
    while len(list(out.glob("jobs/[!.]*.json"))) < 10:
        assert victim.poll() is None
        time.sleep(0.02)
    children = psutil.Process(victim.pid).children()
    victim.send_signal(signal.SIGKILL)
    victim.wait()
    _, alive = psutil.wait_procs(children, timeout=3)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    with pytest.raises(bench.BadInput, match="repeat its command"):
        bench.load_results(out)

    resumed = python(*MAIN, "--out", out, "--jobs", 1)
    assert resumed.returncode == 0, resumed.stderr
    assert "not a result" in resumed.stdout
    pd.testing.assert_frame_equal(
        without_timings(bench.load_results(out)), without_timings(smoke), check_exact=True
    )


def test_a_moved_folder_repeats_without_work_or_cache(smoke, empty_cache, tmp_path, capsys):
    moved = shutil.copytree(smoke.folder, tmp_path / "moved")
    again = bench.run("sequential_1d", profile="smoke", device="cpu", out=moved)
    assert again.metrics.equals(smoke.metrics)
    assert capsys.readouterr().err == ""
    assert not empty_cache.exists()


def test_another_run_takes_shared_jobs_from_the_cache(smoke, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    part = bench.run("sequential_1d", profile="smoke", device="cpu", models="fno", methods="replay")
    assert capsys.readouterr().err == ""
    assert part.folder.parent.as_posix() == "results/runs"
    assert errors(part, "fno", "replay").equals(errors(smoke, "fno", "replay"))


def test_a_run_never_overwrites_another(smoke, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in smoke.folder.rglob("*")}
    with pytest.raises(bench.BadInput, match="seeds is 1 there, 2 here"):
        bench.run("sequential_1d", profile="smoke", device="cpu", seeds=2, out=smoke.folder)
    assert before == {path: path.stat().st_mtime_ns for path in smoke.folder.rglob("*")}
    (tmp_path / "metrics.csv").write_text("mine")
    with pytest.raises(bench.BadInput, match="not empty"):
        bench.run("sequential_1d", profile="smoke", out=tmp_path)


def test_reloading_in_a_fresh_process_reproduces_the_cell(smoke, python):
    script = f"""
import bench, numpy, torch
run = {str(smoke.folder)!r}
fields = bench.load_dataset("heat_1d", split="test", profile="smoke").fields
for method, stage in [("gates", None), ("finetune", 3), ("gates+adapters", 1)]:
    model = bench.load_model(run, "mphoenix", method=method, task="heat_1d", stage=stage)
    miss = model(torch.from_numpy(fields[:, :10])).numpy() - fields[:, 10:]
    print(numpy.sqrt((miss**2).sum((1, 2, 3)) / (fields[:, 10:] ** 2).sum((1, 2, 3))).mean())
"""
    cells = [("gates", 4), ("finetune", 3), ("gates+adapters", 1)]
    expected = [errors(smoke, "mphoenix", method)["heat_1d"][stage] for method, stage in cells]
    printed = python("-c", script)
    assert [float(line) for line in printed.stdout.split()] == pytest.approx(expected, rel=1e-5)


def test_divergence_is_shown_and_the_rest_finish(python, tmp_path):
    options = ["--models", "fno,wno", "--methods", "finetune,gates", "--tasks", "nagumo_1d,heat_1d"]
    blow_up = "models.wno.training.adaptation_learning_rate=1e6"
    run = python(*MAIN, *options, "--set", blow_up, "--out", "out")
    assert (run.returncode, "Traceback" in run.stderr) == (1, False)
    statuses = bench.load_results(tmp_path / "out").metrics.groupby(["model", "method", "stage"])
    statuses = statuses["status"].agg(set)
    assert statuses["wno", "finetune", 1] == {"diverged"}
    assert statuses["wno", "finetune", 0] == statuses["fno", "finetune", 1] == {"ok"}
    assert statuses["fno", "gates", 1] == {"n/a"}
    assert "wno diverged" in run.stdout
    assert "fno has no gates" in run.stdout


@pytest.mark.parametrize("accident", ["exception", "kill"])
def test_a_crash_costs_only_its_own_cells_and_is_tried_again(tmp_path, monkeypatch, accident):
    @bench.register_model("fragile")
    class Fragile(nn.Module):
        def __init__(self, problem):
            super().__init__()
            self.weight = nn.Parameter(torch.ones(20, 1, 1))

        def forward(self, history, task):
            if self.training and task[0] == 1 and os.environ.get("ACCIDENT"):
                if accident == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                raise RuntimeError("planted")
            return self.weight * history[:, -1:]

    monkeypatch.setenv("ACCIDENT", "yes")
    request = SMALL | {"models": "fragile", "methods": "scratch", "out": tmp_path}
    broken = bench.run("sequential_1d", **request)
    final = errors(broken, "fragile", "scratch").loc[2]
    assert not broken.ok
    assert final.isna().to_dict() == {"nagumo_1d": False, "heat_1d": True, "wave_1d": False}
    summary = pd.read_csv(tmp_path / "tables" / "summary.csv").iloc[0]
    assert summary["heat_1d"] == summary["final_error"] == "failed"

    monkeypatch.delenv("ACCIDENT")
    assert bench.run("sequential_1d", **request).ok
