from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from torch import nn

import bench
from bench.registry import MODELS


@pytest.fixture(autouse=True)
def _no_worker(monkeypatch):
    worker = nullcontext(SimpleNamespace(call=lambda function, job: function(job)))
    monkeypatch.setattr("bench.checking.Worker", lambda models: worker)


def failures(model):
    return {
        f"{dims}D {verdict.check}": verdict.advice
        for dims, verdicts in bench.check(model).items()
        for verdict in verdicts
        if verdict.passed is False
    }


@pytest.mark.parametrize("model", list(MODELS))
def test_every_registered_model_obeys_the_contract(model):
    assert failures(model) == {}


class Sound(nn.Module):
    def __init__(self, problem):
        super().__init__()
        self.frames = problem.output_frames
        self.lifting = nn.Conv1d(problem.input_frames * problem.input_channels, 8, 1)
        self.core = nn.Conv1d(8, 8, 1)
        self.projection = nn.Conv1d(8, problem.output_frames * problem.output_channels, 1)
        self.plant(problem)

    def plant(self, problem):
        pass

    def middle(self, field):
        return self.core(field)

    def forward(self, history):
        field = self.middle(self.lifting(history.flatten(1, 2)))
        return self.projection(field).unflatten(1, (self.frames, -1))


def variant(**members):
    return type("Variant", (Sound,), members)


def test_a_sound_model_passes():
    bench.register_model("sound", any_resolution=True)(Sound)
    assert failures("sound") == {}


FAULTS = {
    "wrong shape": (
        variant(forward=lambda self, x: Sound.forward(self, x)[:, :, 0]),
        "1D shapes",
        "not (3, 20, 1, 32)",
    ),
    "lost batch axis": (
        variant(middle=lambda self, x: self.core(x).squeeze()),
        "1D shapes",
        "test_check.py, line",
    ),
    "changed input": (
        variant(forward=lambda self, x: Sound.forward(self, x.mul_(2))),
        "1D shapes",
        "changes its input",
    ),
    "discarded block": (
        variant(middle=lambda self, x: (self.core(x), x)[1]),
        "1D gradients",
        "core.weight",
    ),
    "batch mean": (
        variant(middle=lambda self, x: self.core(x + x.mean(0))),
        "1D independent samples",
        "batch axis",
    ),
    "noise": (
        variant(middle=lambda self, x: self.core(x + 1e-3 * torch.randn_like(x))),
        "1D determinism",
        "self.training",
    ),
    "unsaved tensor": (
        variant(
            plant=lambda self, _: setattr(self, "gain", 1 + torch.rand(8, 1)),
            middle=lambda self, x: self.core(self.gain * x),
        ),
        "1D save and reload",
        "buffer",
    ),
    "bounded output": (
        variant(forward=lambda self, x: Sound.forward(self, x).sigmoid()),
        "1D overfitting",
        "bounds the output",
    ),
    "counts points": (
        variant(middle=lambda self, x: self.core(x + 3 * x.roll(4, -1))),
        "1D other resolutions",
        "twice as fine",
    ),
    "core tied to channels": (
        variant(
            plant=lambda self, p: setattr(
                self, "bias", nn.Parameter(torch.zeros(p.input_channels))
            ),
            middle=lambda self, x: self.core(x) + self.bias[0],
        ),
        "1D adapters",
        "model.bias depends on the channels",
    ),
}


@pytest.mark.parametrize("fault", list(FAULTS))
def test_a_planted_fault_is_caught_by_its_own_check(fault):
    model, check, advice = FAULTS[fault]
    bench.register_model("faulty", any_resolution=True)(model)
    assert advice in failures("faulty")[check]


def test_a_dimension_that_is_declared_but_does_not_work():
    bench.register_model("flat", dims=(1, 2))(Sound)
    assert list(failures("flat")) == ["2D shapes"]
