"""A training that is interrupted anywhere ends exactly where an unbroken one does."""

import random
import time

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import bench
from bench.execution.attempt import attempt
from bench.store.job_store import JobStore
from bench.training import checkpoint as checkpoints
from bench.training.checkpoint import Checkpoint
from tests.interruptions import Interrupted, carry_out, stopping_after, trainings


@pytest.fixture
def every_step(monkeypatch):
    monkeypatch.setattr(Checkpoint, "due", lambda self: True)


def results(records):
    return [(r.checksum, [(check.step, check.rel_l2) for check in r.curve]) for r in records]


@pytest.mark.parametrize(
    ("model", "method", "settings"),
    [
        ("mphoenix", "gates", {}),
        ("fno", "replay", {}),
        ("fno", "ewc", {}),
        ("fno", "lora", {"training.optimizer": "adamw", "training.schedule": "halving"}),
        ("neuralop_fno", "finetune", {}),
        ("neuralop_fno", "finetune", {"training.optimizer": "adam"}),
        ("icon", "finetune", {}),
        ("cno", "finetune", {"models.cno.batch_norm": True}),
        ("noisy", "finetune", {}),
    ],
)
def test_resuming_is_exact(model, method, settings, tmp_path, monkeypatch, every_step):
    @bench.register_model("noisy")
    class Noisy(nn.Module):
        def __init__(self, problem):
            super().__init__()
            self.layers = nn.Sequential(nn.Dropout(), nn.Conv2d(10, 20, 1))

        def forward(self, history):
            noise = self.training * (random.gauss(0, 1) + np.random.standard_normal())
            return self.layers(history) * (1 + noise / 10)

    jobs = trainings(settings, models=model, methods=method)
    unbroken = carry_out(jobs, tmp_path / "unbroken", monkeypatch)
    broken = carry_out(jobs, tmp_path / "broken", monkeypatch, steps_at_a_time=5)
    assert all("resumed at step" in record.message for record in broken)
    assert results(broken) == results(unbroken)
    assert not list(tmp_path.rglob("*.checkpoint"))


def test_elapsed_time_counts_each_step_once_and_no_saving(tmp_path, monkeypatch, every_step):
    now = [0.0]

    def passing(seconds, function):
        def timed(*arguments):
            now[0] += seconds
            return function(*arguments)

        return timed

    from bench.training.descent import Descent

    monkeypatch.setattr("bench.training.trainer.clock", lambda device: now[0])
    monkeypatch.setattr(Descent, "step", passing(1, Descent.step))
    monkeypatch.setattr(Checkpoint, "save", passing(100, Checkpoint.save))
    jobs = trainings(models="fno", methods="scratch", tasks="heat_1d")
    (record,) = carry_out(jobs, tmp_path, monkeypatch, steps_at_a_time=3)
    costs = record.scores[0].metrics
    assert (costs["train_seconds"], costs["epoch_seconds"]) == (8, 4)


def test_a_damaged_checkpoint_is_named_and_costs_only_time(tmp_path, monkeypatch, every_step):
    jobs = trainings(models="fno", methods="scratch", tasks="heat_1d")
    unbroken = carry_out(jobs, tmp_path / "unbroken", monkeypatch)
    monkeypatch.setattr("bench.execution.attempt.shared_jobs", lambda: JobStore(tmp_path / "none"))
    with pytest.raises(Interrupted):
        attempt(jobs[0], store := JobStore(tmp_path / "broken"), 1, stopping_after(5))
    file = store.checkpoint(jobs[0].key)
    file.write_bytes(file.read_bytes()[:-100])
    broken = carry_out(jobs, store.folder, monkeypatch)
    assert "checkpoint was damaged" in broken[0].message
    assert results(broken) == results(unbroken)


@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7))
def test_no_flipped_bit_is_ever_loaded(tmp_path_factory, place, bit):
    checkpoint = Checkpoint(tmp_path_factory.mktemp("flipped") / "job.checkpoint", "origin")
    checkpoint.save({"step": 7, "weight": torch.arange(500.0)})
    contents = bytearray(checkpoint.path.read_bytes())
    contents[int(place * len(contents))] ^= 1 << bit
    checkpoint.path.write_bytes(contents)
    if state := checkpoint.load():
        assert (state["step"], state["weight"].tolist()) == (7, list(range(500)))


def test_a_checkpoint_from_other_parents_weights_is_not_used(tmp_path):
    Checkpoint(tmp_path / "job", "old weights").save({"step": 1})
    assert Checkpoint(tmp_path / "job", "old weights").load()
    assert Checkpoint(tmp_path / "job", "new weights").load() is None


def test_a_checkpoint_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    torch.save({"origin": "", "step": Trap()}, tmp_path / "job")
    assert Checkpoint(tmp_path / "job", "").load() is None
    assert not (tmp_path / "sprung").exists()


def test_a_slow_save_puts_off_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SHORTEST_INTERVAL", 0)
    monkeypatch.setattr(checkpoints, "write_bytes", lambda *_: time.sleep(0.1))
    checkpoint = Checkpoint(tmp_path / "job", "")
    assert checkpoint.due()
    checkpoint.save({})
    assert not checkpoint.due()
