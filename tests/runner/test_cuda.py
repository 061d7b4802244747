"""A GPU gives what a CPU gives. Without one, these are skipped."""

import pytest
import torch

import bench
from bench.registry import MODELS
from bench.training.checkpoint import Checkpoint
from tests.helpers import run_here, without_timings
from tests.interruptions import TASKS, carry_out, trainings

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

NETWORKS = [
    (name, dims)
    for name, entry in MODELS.items()
    for dims in (1, 2)
    if dims in entry.dims and not entry.yardstick
]
# SOAP's first eigenbases are decided by rounding, so only Adam takes the same path on both.
ADAM = {"training.optimizer": "adam", "training.learning_rate": 1e-3}
ADAM["training.adaptation_learning_rate"] = 1e-3


@pytest.fixture(autouse=True)
def _as_in_a_worker(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


def relative_errors(results):
    return without_timings(results).query("metric == 'rel_l2'")["value"].tolist()


def graphed(results):
    return {results.records[key].cuda_graphs for key, job in results.plan.jobs.items() if job.steps}


@pytest.mark.parametrize(("name", "dims"), NETWORKS)
def test_a_model_trains_as_on_a_cpu(name, dims, tmp_path):
    request = {"models": name, "methods": "scratch", "tasks": f"heat_{dims}d"}
    cpu, gpu = (run_here(tmp_path, ADAM, device=each, **request) for each in ("cpu", "cuda"))
    assert relative_errors(gpu) == pytest.approx(relative_errors(cpu), rel=0.01, abs=1e-6)
    assert graphed(gpu) == {name != "icon"}
    for precision in ("float32", "bfloat16"):
        soap = (
            run_here(tmp_path, device=device, precision=own, **request)
            for device, own in (("cuda", precision), ("cpu", "float32"))
        )
        gpu_errors, cpu_errors = map(relative_errors, soap)
        assert gpu_errors == pytest.approx(cpu_errors, rel=0.5, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "method"),
    [("mphoenix", method) for method in ("gates", "gates+adapters", "joint")]
    + [("fno", method) for method in ("adapters", "replay", "ewc", "lora", "random_core")],
)
def test_a_method_learns_as_on_a_cpu(name, method, tmp_path):
    request = {"models": name, "methods": method, "tasks": TASKS}
    cpu, gpu = (run_here(tmp_path, ADAM, device=each, **request) for each in ("cpu", "cuda"))
    assert relative_errors(gpu) == pytest.approx(relative_errors(cpu), rel=0.01, abs=1e-6)
    assert graphed(gpu) == {True}


def test_a_training_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(Checkpoint, "due", lambda self: True)
    jobs = trainings(models="fno", methods="finetune", device="cuda")
    unbroken = carry_out(jobs, tmp_path / "unbroken", monkeypatch)
    broken = carry_out(jobs, tmp_path / "broken", monkeypatch, steps_at_a_time=5)
    assert all("resumed at step" in record.message for record in broken)
    ends = [[record.curve[-1].rel_l2 for record in records] for records in (broken, unbroken)]
    assert ends[0] == pytest.approx(ends[1], rel=0.01)


def test_a_run_takes_the_gpu_and_says_so(tmp_path):
    request = {"models": "fno", "methods": "adapters", "tasks": TASKS}
    assert bench.run("sequential_1d", profile="smoke", out=tmp_path, **request).ok
    table = (tmp_path / "tables" / "summary.md").read_text()
    assert torch.cuda.get_device_name() in table
    assert "CUDA graphs for fno" in table
