"""Runs through a real SLURM. `tox -e slurm` starts one."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import bench
from tests.helpers import wait_for, without_timings

RUN = ["-m", "bench", "run", "--suite", "sequential_1d", "--profile", "smoke", "--device", "cpu"]
PLUGIN = Path(__file__).parents[2] / "examples" / "my_model.py"
# The pretraining lasts long enough to be caught at a checkpoint.
SUITE = ["--tasks", "nagumo_1d,heat_1d", "--models", "fno,my_model", "--methods", "finetune"]
SUITE += ["--plugin", PLUGIN, "--set", "models.fno.training.epochs=3000"]


def slurm(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def submit(out, *options):
    command = [sys.executable, *RUN, *SUITE, "--executor", "slurm", "--out", out, *options]
    return subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)


def checkpointed(out, run):
    wait_for(lambda: list(out.glob("jobs/*.checkpoint")), while_running=run, seconds=120)


def release_requeued_tasks():
    """SLURM holds a requeued job back for two minutes."""
    for task in slurm("squeue", "-h", "-r", "-t", "PENDING", "-o", "%i,%r"):
        if task.endswith("BeginTime"):
            slurm("scontrol", "update", f"JobId={task.partition(',')[0]}", "StartTime=now")


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    out = tmp_path_factory.mktemp("local")
    subprocess.run([sys.executable, *RUN, *SUITE, "--out", out], check=True, capture_output=True)
    return without_timings(bench.load_results(out))


@pytest.mark.parametrize("accident", ["preemption", "time limit"])
def test_a_requeued_run_equals_a_local_one(local, empty_cache, tmp_path, accident):
    run = submit(out := tmp_path / "out", "--slurm", "partition=main", "--slurm", "time=20")
    checkpointed(out, run)
    waiting = slurm("squeue", "-h", "-r", "-o", "%i,%r")
    assert any("_" in task and task.endswith("Dependency") for task in waiting)
    if accident == "preemption":
        slurm("srun", "--partition=urgent", "--cpus-per-task=2", "--mem=10M", "true")
    else:
        # The warning that SLURM gives before a job's time is up.
        (training,) = wait_for(lambda: _only(slurm("squeue", "-h", "-t", "RUNNING", "-o", "%i")))
        slurm("scancel", "--signal=USR2", training)
    while run.poll() is None:
        release_requeued_tasks()
        time.sleep(1)
    assert run.returncode == 0, run.stderr.read()
    assert "resumed at step" in run.stderr.read()
    results = bench.load_results(out)
    pd.testing.assert_frame_equal(without_timings(results), local, check_exact=True)


def test_ctrl_c_cancels_all_and_a_lost_command_cancels_none(local, empty_cache, tmp_path):
    run = submit(out := tmp_path / "out")
    checkpointed(out, run)
    run.send_signal(signal.SIGINT)
    assert run.wait(timeout=5) == 130
    wait_for(lambda: not slurm("squeue", "-h"), seconds=10)

    run = submit(out, "--slurm", "nice=1000")
    while "Running" not in run.stderr.readline():
        assert run.poll() is None
    run.kill()
    again = submit(out)
    assert again.wait() == 0
    assert "an earlier command submitted" in again.stderr.read()
    pd.testing.assert_frame_equal(without_timings(bench.load_results(out)), local, check_exact=True)


def test_a_cancelled_job_costs_only_itself_and_what_follows_it(empty_cache, tmp_path):
    run = submit(out := tmp_path / "out")
    checkpointed(out, run)
    (training,) = wait_for(lambda: _only(slurm("squeue", "-h", "-t", "RUNNING", "-o", "%i")))
    slurm("scancel", training)
    assert run.wait() == 1
    assert "SLURM ended it without a result" in run.stderr.read()
    statuses = bench.load_results(out).metrics.groupby("model")["status"].agg(set)
    assert (statuses["fno"], statuses["my_model"]) == ({"failed"}, {"ok"})


def test_sbatchs_refusal_is_one_line(python):
    refused = python(*RUN, "--executor", "slurm", "--slurm", "partition=absent")
    assert refused.returncode == 2
    assert "invalid partition" in refused.stderr.lower()
    assert refused.stderr.count("\n") == 1


def _only(tasks):
    return len(tasks) == 1 and tasks
