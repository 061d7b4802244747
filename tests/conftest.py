import os
import subprocess
import sys

import pytest
import torch
from hypothesis import settings

import bench
import bench.plugins
from bench.registry import DATASETS, MODELS
from bench.reporting.figures import canvas
from bench.store.files import write_bytes

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)

RENDERED = {}


@pytest.fixture(scope="session", autouse=True)
def _temporary_cache(tmp_path_factory):
    """The processes of one pytest-xdist run share theirs."""
    folder = tmp_path_factory.getbasetemp()
    shared = "PYTEST_XDIST_WORKER" in os.environ
    os.environ["BENCH_CACHE"] = str((folder.parent if shared else folder) / "shared_cache")


@pytest.fixture(autouse=True)
def _clean_slate():
    torch.manual_seed(0)
    models, datasets = dict(MODELS), dict(DATASETS)
    yield
    for registry, before in ((MODELS, models), (DATASETS, datasets)):
        registry.clear()
        registry.update(before)
    bench.plugins._PLUGINS.clear()


@pytest.fixture(autouse=True)
def _one_core_for_each_test_process(request, monkeypatch):
    """A second worker would only import torch again. Tests of parallel work keep both cores."""
    parallel = request.path.stem in ("test_accidents", "test_resources", "test_plugins")
    if "PYTEST_XDIST_WORKER" in os.environ and not parallel:
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.fixture(autouse=True)
def _each_kind_of_figure_rendered_once(request, monkeypatch):
    """Rendering is most of a smoke run. Every figure is built, but a repeat gets the first's files.

    The `smoke` run, the tests of reporting, and commands in their own process render them all.
    """
    if request.path.parent.name == "reporting":
        return
    render = canvas.save

    def save(draw, paths):
        figure = draw()
        suffixes = tuple(path.suffix for path in paths)
        kind = getattr(draw, "function", None), len(figure.axes), suffixes
        if kind[0] is None or kind not in RENDERED:
            render(draw, paths)
            RENDERED[kind] = [path.read_bytes() for path in paths]
            return
        for path, contents in zip(paths, RENDERED[kind], strict=True):
            write_bytes(path, contents)

    monkeypatch.setattr(canvas, "save", save)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def smoke(tmp_path_factory, _temporary_cache):
    """The default comparison at the smoke profile."""
    out = tmp_path_factory.mktemp("smoke")
    return bench.run("sequential_1d", profile="smoke", device="cpu", jobs=2, out=out)


@pytest.fixture
def python(tmp_path):
    """Run Python as a user would, in a fresh process and an empty folder."""

    def run(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)

    return run
