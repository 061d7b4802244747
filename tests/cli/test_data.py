import json
import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest

import bench
from bench.cli import main
from tests import files


def inspected(capsys, *arguments):
    assert main(["data", "inspect", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("grid", [(10,), (6, 10), (4, 6, 10)])
def test_inspect_tells_the_layout_and_draws_a_sample(tmp_path, capsys, grid):
    fields = files.coded(3, 6, 2 + len(grid), *grid)
    path = files.pdebench_flow(tmp_path / "flow.hdf5", fields)
    facts = inspected(capsys, path, "--draw", tmp_path / "sample.png", "--sample", 2)
    assert (facts["layout"], facts["samples"], facts["frames"]) == (
        "PDEBench compressible flow",
        3,
        6,
    )
    assert (facts["grid"], facts["arrays"][0]["axes"]) == (list(grid), "ntxyz"[: 2 + len(grid)])
    assert (facts["times"]["to"], facts["parameters"]) == (0.25, {"eta": 0.1})
    assert facts["ranges"]["pressure"] == [fields[:, :, 1].min(), fields[:, :, 1].max()]
    assert (tmp_path / "sample.png").read_bytes().startswith(b"\x89PNG")
    assert main(["data", "inspect", str(path)]) == 0
    assert "[density, pressure, Vx" in capsys.readouterr().out


def test_inspect_lists_arrays_that_it_cannot_interpret(tmp_path, capsys):
    np.save(tmp_path / "u.npy", np.ones((5, 6, 7)))
    facts = inspected(capsys, tmp_path / "u.npy")
    assert (facts["layout"], facts["arrays"][0]["shape"]) == ("unknown", [5, 6, 7])
    assert "--axes ntx" in facts["remarks"][0]
    assert inspected(capsys, tmp_path / "u.npy", "--axes", "nxt")["frames"] == 7


@pytest.mark.parametrize("name", ["heat_convection_1d", "darcy_triangle_2d"])
def test_a_generated_file_is_the_data_set_and_says_so(tmp_path, capsys, name):
    path = tmp_path / "new" / "data.h5"
    assert (
        main(["data", "generate", name, "--out", str(path), "--samples", "13", "--points", "16"])
        == 0
    )
    written, direct = bench.load_dataset(path), bench.load_dataset(name, 13, points=16)
    for key, value in vars(direct).items():
        if key != "name":
            np.testing.assert_array_equal(getattr(written, key), value)
    with h5py.File(path) as file:
        assert (file.attrs["format_version"], file["fields"].shape) == (2, direct.fields.shape)
    assert written.source.startswith("regenerated")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("burger_1d --out a.h5", "the nearest is 'burgers_1d'"),
        ("heat_1d --out mine.txt", "is not a generated data file"),
        ("heat_1d --out a.h5 --samples 0", "greater than or equal to 1"),
        ("heat_2d --out a.h5 --samples 1000000 --points 8192", "GB"),
        ("darcy_square_2d --out a.h5 --split ood", "no out-of-distribution"),
        ("darcy_square_2d --out a.h5 --frames 5", "has one"),
        ("heat_1d --out a.h5 --sampels 5", "the nearest is '--samples'"),
    ],
)
def test_generate_refuses_before_any_work(tmp_path, monkeypatch, capsys, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.txt").write_text("mine")
    assert main(["data", "generate", *options.split()]) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_two_processes_fill_the_cache_after_a_third_was_killed_at_it(empty_cache):
    script = "import bench; print(bench.load_dataset('nagumo_1d', 3000).fields.sum())"

    def start():
        return subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE)

    with start() as victim:
        while not list(empty_cache.glob("data/.*partial*")):
            assert victim.poll() is None
            time.sleep(0.002)
        victim.send_signal(signal.SIGKILL)
    assert not list(empty_cache.glob("data/[!.]*.h5"))
    first, second = (process.communicate()[0] for process in [start(), start()])
    assert float(first) == float(second)
    (file,) = empty_cache.glob("data/*.h5")
    assert len(bench.load_dataset(file).fields) == 3000


def test_reading_a_file_does_not_import_torch(python, tmp_path):
    files.pdebench_1d(tmp_path / "a.hdf5", files.waves(3, 4, 8))
    script = "import bench, sys; bench.load_dataset('a.hdf5'); print('torch' in sys.modules)"
    assert python("-c", script).stdout == "False\n"
