"""Signals, a full disk, damaged files and rival commands, with real processes."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from functools import partial

import pandas as pd
import psutil
import pytest

import bench
from bench.execution.backlog import Backlog
from bench.store.job_store import JobStore
from tests.helpers import rows_of, wait_for, without_timings
from tests.kills import kill_at_random

SETTINGS = {"models.fno.width": 32}
CHOICE = {"tasks": "nagumo_1d,heat_1d", "models": "fno,wno", "methods": "finetune"}
RUN = [sys.executable, "-m", "bench", "run", "--suite", "sequential_1d", "--profile", "smoke"]
RUN += ["--device=cpu", "--set=models.fno.width=32", *(f"--{k}={v}" for k, v in CHOICE.items())]
SLOW = [*RUN, "--set", "models.fno.training.epochs=100000"]


def run_in_python(out):
    options = {"profile": "smoke", "device": "cpu", "settings": SETTINGS, **CHOICE}
    return bench.run("sequential_1d", out=out, **options)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return run_in_python(tmp_path_factory.mktemp("unbroken"))


def start(*command, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, start_new_session=True, **pipes, **options)


def assert_same(folder, results):
    found = without_timings(bench.load_results(folder))
    pd.testing.assert_frame_equal(found, without_timings(results), check_exact=True)


def finished_files(folder):
    store = JobStore(folder / "jobs")
    keys = [path.stem for path in store.folder.glob("[!.]*.json") if store.read(path.stem).final]
    return {path: path.stat().st_mtime_ns for key in keys for path in store.folder.glob(f"{key}.*")}


@pytest.mark.parametrize(
    ("number", "send", "moment"),
    [
        (signal.SIGINT, os.killpg, "training"),
        (signal.SIGINT, os.killpg, "starting"),
        (signal.SIGTERM, os.kill, "training"),
    ],
)
def test_a_signal_stops_everything_and_says_how_to_go_on(unbroken, tmp_path, number, send, moment):
    # A shell's background jobs inherit deafness to Ctrl-C.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    run = start(*SLOW, "--out", tmp_path, preexec_fn=listen)
    parent = psutil.Process(run.pid)
    if moment == "training":
        wait_for(lambda: list(tmp_path.glob("jobs/*.checkpoint")), while_running=run)
    else:
        wait_for(
            lambda: any(c.cpu_times().user > 0.3 for c in parent.children()), while_running=run
        )
    children = parent.children(recursive=True)
    send(run.pid, number)
    # The pipes close only when every process that inherited them has ended.
    _, said = run.communicate(timeout=10)
    assert run.returncode == 128 + number
    assert said.endswith("repeat the command to go on.\n")
    assert "Traceback" not in said
    _, alive = psutil.wait_procs(children, timeout=0.5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def test_kills_at_random_moments_change_nothing(unbroken, empty_cache, tmp_path):
    victims = kill_at_random([*RUN, "--out", tmp_path / "out"], kills=4, longest_pause=2)
    assert set(victims) == {"worker", "parent"}
    assert_same(tmp_path / "out", unbroken)
    assert not list((tmp_path / "out").rglob(".*.partial*"))


def test_a_file_that_cannot_be_written_costs_only_its_job(unbroken, empty_cache, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size - 1, size - 1))

    # One training is left, and neither its data nor its weights can be written.
    key = rows_of(unbroken.plan)[0].trainings["heat_1d"]
    out = shutil.copytree(unbroken.folder, tmp_path / "out")
    size = (out / "jobs" / f"{key}.safetensors").stat().st_size
    (out / "jobs" / f"{key}.json").unlink()
    before = finished_files(out)
    run = start(*RUN, "--out", out, preexec_fn=limit_files)
    _, said = run.communicate()
    assert (run.returncode, "Traceback" in said) == (1, False)
    assert "the disk is full" in said
    assert {p: t for p, t in before.items() if "safetensors" in p.name}.items() <= finished_files(
        out
    ).items()
    assert_same(run_in_python(out).folder, unbroken)


def test_a_data_file_that_fills_the_disk_at_any_point_is_an_error_and_no_crash(tmp_path):
    script = """
import pathlib, resource, numpy
from bench.datasets.readers import own_format
from bench.datasets.dataset import Block
from bench.errors import out_of_room
from bench.resolving.tasks import generator_of

path = pathlib.Path("data.h5")
metadata = generator_of("heat_1d").describe("heat_1d", split="train", frames=30, points=32, seed=0)
blocks = [Block(*map(numpy.ones_like, metadata.empty(5)))] * 3
own_format.write(path, metadata, blocks)
for limit in range(0, path.stat().st_size, 500):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    try:
        own_format.write(path, metadata, blocks)
    except OSError as error:
        assert out_of_room(error)
    else:
        raise SystemExit(f"no error within {limit} bytes")
"""
    run = start(sys.executable, "-c", script, cwd=tmp_path)
    assert (run.communicate()[1], run.returncode) == ("", 0)


def test_a_disk_that_really_fills_up(unbroken, empty_cache, tmp_path):
    if subprocess.run("unshare -rm true", shell=True, capture_output=True).returncode:
        pytest.skip("a small file system cannot be mounted here")
    small, saved = tmp_path / "small", tmp_path / "saved"
    small.mkdir()
    script = f'mount -t tmpfs -o size=300k none {small} && "$@"; echo $?; cp -a {small} {saved}'
    run = start("unshare", "-rm", "sh", "-c", script, "sh", *RUN, "--out", small)
    printed, said = run.communicate()
    assert (printed.split()[-1], "Traceback" in said) == ("1", False)
    assert "the disk is full" in said
    before = finished_files(saved)
    assert 0 < len(before) < len(finished_files(unbroken.folder))
    assert_same(run_in_python(saved).folder, unbroken)
    assert before.items() <= finished_files(saved).items()


def test_two_commands_on_one_folder_and_a_third_on_its_cache(unbroken, empty_cache, tmp_path):
    runs = [start(*RUN, "--out", tmp_path / name) for name in ("one", "one", "other")]
    said = [run.communicate()[1] for run in runs]
    assert sorted(run.returncode for run in runs) == [0, 0, 2]
    assert sum("another command is running" in text for text in said) == 1
    assert_same(tmp_path / "one", unbroken)
    assert_same(tmp_path / "other", unbroken)
    assert not Backlog(unbroken.plan, JobStore(tmp_path / "empty"), copy=False).jobs


def test_damaged_weights_are_refused_and_trained_again(unbroken, empty_cache, tmp_path, capsys):
    out = shutil.copytree(unbroken.folder, tmp_path / "out")
    file = out / "jobs" / f"{rows_of(unbroken.plan)[0].trainings['nagumo_1d']}.safetensors"
    whole = file.read_bytes()
    file.write_bytes(whole[:-4] + b"\0\0\0\1")
    with pytest.raises(bench.BadInput, match="is damaged"):
        bench.load_model(out, "fno", task="heat_1d")
    before = finished_files(out)
    assert_same(run_in_python(out).folder, unbroken)
    assert "fno on nagumo_1d (all weights): its weights are damaged" in capsys.readouterr().err
    assert file.read_bytes() == whole
    rewritten = before.items() - finished_files(out).items()
    assert {path.stem for path, _ in rewritten} == {file.stem}


def test_a_parent_that_ends_elsewhere_voids_what_was_built_on_it(unbroken, empty_cache, tmp_path):
    store = JobStore(shutil.copytree(unbroken.folder / "jobs", tmp_path / "jobs"))
    row = rows_of(unbroken.plan)[0]
    key = row.trainings["nagumo_1d"]
    store.weights(key).write_bytes(b"as from another run on a GPU")
    store.write(key, store.read(key).model_copy(update={"checksum": store.checksum(key)}))
    left = Backlog(unbroken.plan, store, copy=False).jobs
    assert set(left) == {row.trainings["heat_1d"], *row.evaluations.values()}
