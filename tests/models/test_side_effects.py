SCRIPT = """
import os, pathlib, sys, warnings
from unittest import mock

home = pathlib.Path("home").absolute()
home.mkdir()
os.environ["HOME"] = str(home)
os.environ["OMPI_COMM_WORLD_SIZE"] = "2"
for name in [name for name in os.environ if name.startswith("XDG_")]:
    del os.environ[name]

def refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(3)

sys.addaudithook(refuse_the_network)

import bench
assert "torch" not in sys.modules
import torch
import sympy  # torch imports it when it likes, and it adds a filter for its own warnings

def state():
    defaults = torch.get_default_device(), torch.get_default_dtype(), torch.get_num_threads()
    return defaults, list(warnings.filters), dict(os.environ), list(home.rglob("*"))

before = state()
from bench.architecture import build_model
from bench.registry import MODELS
from bench.suite import merged, read_profile

heavy = {"mphoenix": "pytorch_wavelets", "neuralop_fno": "neuralop", "deeponet": "sklearn"}
for name, entry in MODELS.items():
    problem = bench.Problem(grid=(32,) * entry.dims[0], input_frames=2, output_frames=2)
    assert heavy.get(name) not in sys.modules, name
    layers = read_profile("smoke", ["all", f"{entry.dims[0]}d"])
    architecture = merged(layer.models.get(name, {}) for layer in layers)
    architecture.pop("training", None)
    with mock.patch("torch.cuda.is_available", return_value=name == "deeponet"):
        build_model(name, problem, architecture)
    assert state() == before, (name, [new for old, new in zip(before, state()) if old != new])
assert "pkg_resources" not in sys.modules
"""


def test_importing_and_building_leave_the_process_as_it_was(python):
    result = python("-c", SCRIPT)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
