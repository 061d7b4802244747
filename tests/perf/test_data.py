"""The figures of docs/speed.md on data. Times are printed, and not asserted."""

import json
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest

from bench.datasets.catalogue import CATALOGUE
from tests.convergence import SETS, changes, tolerance

LOAD = """
import json, resource, sys, time
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
before, start = peak(), time.perf_counter()
import bench
fields = bench.load_dataset(sys.argv[1], samples=200, stride=4, time_stride=5).fields
print(json.dumps([time.perf_counter() - start, peak() - before, fields.shape]))
"""


@pytest.mark.parametrize("name", list(CATALOGUE))
def test_generation_at_the_papers_size(name, tmp_path):
    out, start = tmp_path / "data.h5", time.perf_counter()
    command = ["data", "generate", name, "--profile", "paper", "--samples", "1600", "--out", out]
    subprocess.run([sys.executable, "-m", "bench", *command], check=True, capture_output=True)
    print(f"\n{name}: {time.perf_counter() - start:.1f} s")
    out.unlink()


@pytest.mark.parametrize(("name", "split"), SETS)
def test_convergence_of_many_samples(name, split):
    change = changes(name, split, 200 if CATALOGUE[name].dims == 1 else 40, threads=2)
    print(f"\n{name} {split}: median {np.median(change):.1e}, worst {change.max():.1e}")
    assert change.max() < tolerance(name)


@pytest.mark.parametrize("samples", [490, 4900])
def test_loading_part_of_a_large_file(samples, tmp_path):
    path, block = tmp_path / "large.hdf5", np.random.rand(10, 201, 1024).astype(np.float32)
    with h5py.File(path, "w") as file:
        tensor = file.create_dataset("tensor", (samples, 201, 1024), np.float32)
        for start in range(0, samples, len(block)):
            tensor[start : start + len(block)] = block
        file["x-coordinate"], file["t-coordinate"] = np.arange(1024) / 1024, np.arange(202) / 100
    # A shell in between keeps this process's memory out of the child's peak.
    command = ["sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-c", LOAD, path]
    seconds, megabytes, shape = json.loads(subprocess.check_output(command))
    print(f"\n{path.stat().st_size / 1e9:.1f} GB: {seconds:.2f} s and {megabytes:.0f} MB in all")
    path.unlink()
    assert shape == [200, 41, 1, 256]
    assert megabytes < 300
