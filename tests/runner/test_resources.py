"""Memory, cores and GPUs. No test here needs a GPU; those that do are in test_cuda.py."""

import os
from types import SimpleNamespace

import psutil
import pytest
import torch
from torch import nn

import bench
from bench.datasets import capacity
from bench.execution import resources
from bench.execution.backlog import Backlog
from bench.execution.executor import Executor
from bench.execution.node import Assignment
from bench.execution.resources import choose_workers, usable_gpus
from bench.plugins import Additions
from bench.registry import MODELS
from bench.store.job_store import JobStore
from bench.training import graphs
from bench.training.footprint import activation_bytes
from tests.helpers import errors, plan_of, run_here


def workers_for(plan, requested=None):
    return choose_workers(plan, plan.jobs.values(), requested)


@pytest.mark.parametrize(
    ("own", "limits", "expected"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 3000}, 3000),
        ("0::/", {"memory.max": 2000}, 2000),
        ("5:cpu:/x\n4:memory:/docker/x", {"memory/memory.limit_in_bytes": 1000}, 1000),
        ("0::/", {"memory.max": 10**15}, 9000),
    ],
)
def test_a_containers_limit_is_the_free_memory(own, limits, expected, tmp_path, monkeypatch):
    for name, text in (limits | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(capacity, "GROUPS", tmp_path)
    monkeypatch.setattr(capacity, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=9000))
    assert capacity.free_memory() == expected


def test_workers_respect_memory_and_affinity(monkeypatch):
    plan, cores = plan_of(), os.sched_getaffinity(0)
    monkeypatch.setattr(resources, "free_memory", lambda: 2e9)
    assert (workers_for(plan, 2), workers_for(plan, 8)) == (2, 3)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert workers_for(plan) == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_activations_are_counted_and_refused_up_front(tmp_path):
    @bench.register_model("hungry")
    class Hungry(nn.Module):
        def __init__(self, problem):
            super().__init__()
            self.weight = nn.Parameter(torch.ones(1))

        def forward(self, history):
            line = self.weight * history[:, -1, 0]
            return (line[:, None] + line[..., None]).tanh().mean(1)[:, None, None]

    settings = {"data.points": 2048, "training.frames_per_call": 1}
    settings |= {"training.batch_size": 4000, "data.samples": 4000}
    request = {"models": "hungry", "methods": "scratch", "tasks": "heat_1d"}
    job = next(iter(plan_of(settings, **request).jobs.values()))
    # 4,000 samples, 20 calls, and a square of 2,048 floats for each.
    assert activation_bytes(job) == pytest.approx(4000 * 20 * 2048**2 * 4, rel=0.01)
    with pytest.raises(bench.BadInput, match=r"hungry needs at least 1,3\d\d.\d GB of memory"):
        bench.run(
            "sequential_1d", profile="smoke", settings=settings, out=tmp_path / "o", **request
        )
    assert not (tmp_path / "o").exists()


def test_only_visible_gpus_of_the_runs_kind_are_used(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,2,7")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "get_device_name", ["A100", "T4", "A100"].__getitem__)
    environment = plan_of().environment.model_copy(update={"device": "cuda", "hardware": "A100"})
    assert usable_gpus(environment) == ["5", "7"]


def test_each_worker_sees_only_its_own_gpu(tmp_path, monkeypatch):
    @bench.register_model("witness")
    class Witness(nn.Module):
        def __init__(self, problem):
            super().__init__()
            self.weight = nn.Parameter(torch.ones(20, 1, 1))

        def forward(self, history):
            (tmp_path / f"gpu {os.environ['CUDA_VISIBLE_DEVICES']} {os.getpid()}").touch()
            return self.weight * history[:, -1:]

    monkeypatch.setattr("bench.execution.executor.usable_gpus", lambda environment: ["5", "7"])
    plan = plan_of(models="witness", methods="scratch")
    Executor(Backlog(plan, JobStore(tmp_path), copy=True), 2).run()
    assert sorted(path.name.split()[1] for path in tmp_path.glob("gpu *")) == ["5", "7"]


@pytest.mark.parametrize("capture", ["faithful", "stale", "refused"])
def test_a_graph_is_used_only_if_it_gives_the_same_gradients(capture, monkeypatch):
    def stand_in(loss, example):
        if capture == "refused":
            raise RuntimeError("waits for the host")
        return lambda batch: loss(batch if capture == "faithful" else example)

    monkeypatch.setattr(graphs, "_capture", stand_in)
    loss = nn.Sequential(nn.Dropout(), nn.Linear(30, 1), nn.Flatten(0))
    assert bool(graphs.graph_of(loss, torch.randn(3, 1, 30))) == (capture == "faithful")


@pytest.mark.parametrize("name", [name for name, entry in MODELS.items() if not entry.yardstick])
def test_bfloat16_trains_nearly_alike_and_is_another_job(name, tmp_path):
    task = "heat_1d" if 1 in MODELS[name].dims else "heat_2d"
    request = {"models": name, "methods": "scratch", "tasks": task}
    full, reduced = (run_here(tmp_path, precision=p, **request) for p in ("float32", "bfloat16"))
    first, second = (errors(each, name, "scratch")[task][0] for each in (full, reduced))
    assert first != second == pytest.approx(first, rel=0.5)
    assert not full.plan.jobs.keys() & reduced.plan.jobs.keys()


def test_reduced_precision_is_recorded_and_never_ranked_with_full(smoke, tmp_path):
    request = {"models": "fno", "methods": "adapters", "precision": "bfloat16"}
    results = bench.run("sequential_1d", profile="smoke", device="cpu", out=tmp_path, **request)
    assert "trained in bfloat16" in (tmp_path / "tables" / "summary.md").read_text()
    assert "--precision bfloat16" in results.plan.origins[0].command
    with pytest.raises(bench.BadInput, match="precision is float32 there, bfloat16 here"):
        bench.report(smoke.folder, tmp_path, out=tmp_path / "merged")


@pytest.mark.parametrize("change", ["code", "hardware"])
def test_a_node_refuses_a_job_that_was_planned_for_another(change, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.execution.node.prepare_process", lambda additions: None)
    plan = plan_of()
    job, origin = next(iter(plan.jobs.values())), plan.origins[0]
    other = {"environment": origin.environment.model_copy(update={"hardware": "abacus"})}
    origin = origin.model_copy(update=other if change == "hardware" else {"code_version": "0"})
    Assignment(origin, Additions.of([], []), store := JobStore(tmp_path), job)()
    assert store.read(job.key).status == "failed"
    assert change in store.read(job.key).message
