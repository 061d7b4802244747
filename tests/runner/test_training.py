from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from torch import nn
from torch.testing import assert_close

import bench
from bench.methods import METHODS, part_of
from bench.training import jobs
from bench.training.batches import endless_draws, interleave
from bench.training.descent import Descent
from bench.training.soap import Soap
from tests.helpers import errors, plan_of, rows_of, run_here

TASKS = "nagumo_1d,advection_1d,wave_1d"
LONGER = {"training.epochs": 40, "training.new_task_epochs": 60}


def weights(results, method, task):
    row = next(row for row in rows_of(results.plan) if row.method == method)
    return load_file(results.folder / f"{row.trainings[task]}.safetensors")


@pytest.fixture(scope="module")
def every_method(tmp_path_factory):
    folder = tmp_path_factory.mktemp("methods")
    return run_here(folder, LONGER, models="mphoenix", methods=list(METHODS), tasks=TASKS)


@pytest.mark.parametrize(
    "method", ["gates", "adapters", "gates+adapters", "lora", "random_core", "scratch"]
)
def test_stored_parts_forget_exactly_nothing(every_method, method):
    matrix = errors(every_method, "mphoenix", method)
    assert matrix["nagumo_1d"].nunique() == 1
    assert matrix["advection_1d"][1] == matrix["advection_1d"][2] < matrix["advection_1d"][0]


def test_finetuning_forgets_and_replay_forgets_less(every_method):
    finetune, replay = (errors(every_method, "mphoenix", m) for m in ("finetune", "replay"))
    assert finetune["nagumo_1d"][2] > 2 * finetune["nagumo_1d"][0]
    assert replay["nagumo_1d"][2] < finetune["nagumo_1d"][2] / 2


def test_ewc_forgets_less_than_finetuning_and_equals_it_without_strength(every_method, tmp_path):
    request = {"models": "fno", "methods": "finetune,ewc", "tasks": TASKS}
    free = run_here(tmp_path, {"training.ewc_strength": 0}, **request)
    assert errors(free, "fno", "ewc").equals(errors(free, "fno", "finetune"))
    finetune, ewc = (errors(every_method, "mphoenix", m) for m in ("finetune", "ewc"))
    assert ewc["nagumo_1d"][1] < finetune["nagumo_1d"][1]


def test_joint_training_has_only_the_final_stage(every_method):
    assert list(errors(every_method, "mphoenix", "joint").index) == [2]


@pytest.mark.parametrize(
    ("method", "parts"),
    [
        ("gates", {"gates"}),
        ("adapters", {"lifting", "projection"}),
        ("gates+adapters", {"gates", "lifting", "projection"}),
        ("lora", {"lifting", "projection", "low_rank"}),
        ("random_core", {"lifting", "projection"}),
    ],
)
def test_a_new_task_changes_only_its_own_parts(every_method, method, parts):
    changed = weights(every_method, method, "wave_1d")
    assert all(name.startswith("wave_1d/") for name in changed)
    assert {part_of(name.removeprefix("wave_1d/")) for name in changed} == {*parts, "scaling"}
    stored = every_method.metrics.query(
        "method == @method and task == 'wave_1d' and metric == 'stored_parameters'"
    )
    assert stored["value"].item() == sum(
        t.numel() for n, t in changed.items() if "scaling." not in n
    )


def test_finetuning_keeps_the_pretraining_statistics(every_method):
    assert all(name.startswith("model.") for name in weights(every_method, "finetune", "wave_1d"))


def test_the_random_core_is_never_trained(tmp_path):
    request = {"models": "fno", "methods": "random_core", "tasks": "heat_1d"}
    runs = [run_here(tmp_path, {"training.epochs": n}, **request) for n in (1, 3)]
    short, long = (weights(run, "random_core", "heat_1d") for run in runs)
    for name in short:
        assert torch.equal(short[name], long[name]) == ("heat_1d/model" not in name), name


def test_a_frozen_cores_running_statistics_do_not_drift(tmp_path):
    @bench.register_model("normed")
    class Normed(nn.Module):
        def __init__(self, problem):
            super().__init__()
            self.lifting, self.projection = nn.Conv1d(10, 4, 1), nn.Conv1d(4, 20, 1)
            self.norm = nn.BatchNorm1d(4)

        def forward(self, history):
            return self.projection(self.norm(self.lifting(history[:, :, 0])))[:, :, None]

    results = run_here(tmp_path, models="normed", methods="adapters", tasks=TASKS)
    assert errors(results, "normed", "adapters")["nagumo_1d"].nunique() == 1


def test_state_that_is_not_saved_fails_the_job(tmp_path):
    @bench.register_model("forgetful")
    class Forgetful(nn.Module):
        def __init__(self, problem):
            super().__init__()
            self.features, self.readout = torch.randn(16, 10), nn.Conv1d(16, 20, 1)

        def forward(self, history):
            return self.readout(self.features @ history[:, :, 0])[:, :, None]

    with pytest.raises(AssertionError, match="after reloading"):
        run_here(tmp_path, LONGER, models="forgetful", methods="scratch", tasks="heat_1d")


@pytest.mark.parametrize("method", ["gates", "replay", "ewc", "adapters"])
def test_test_and_future_data_leave_the_weights_unchanged(tmp_path, monkeypatch, method):
    request = {"models": "mphoenix", "methods": method, "tasks": TASKS}
    clean = run_here(tmp_path / "clean", **request)
    real = jobs.open_samples

    def tampered(spec, device, files):
        return real(spec, device, files) + (spec.split == "test" or spec.name == "wave_1d")

    monkeypatch.setattr(jobs, "open_samples", tampered)
    changed = run_here(tmp_path / "changed", **request)
    for task in ("nagumo_1d", "advection_1d"):
        assert_close(weights(clean, method, task), weights(changed, method, task), atol=0, rtol=0)
    assert (errors(clean, "mphoenix", method) != errors(changed, "mphoenix", method)).all(axis=None)


def test_the_kept_checkpoint_is_the_best_on_validation_data(tmp_path, monkeypatch):
    def spoil_the_last_step(descent, step, steps, epochs):
        descent.optimizer.param_groups[0]["lr"] = 1 if step == steps - 1 else 0.01

    monkeypatch.setattr(Descent, "follow_schedule", spoil_the_last_step)
    settings = {"training.epochs": 12, "training.validation_checks": 12}
    results = run_here(tmp_path, settings, models="fno", methods="scratch", tasks="heat_1d")
    curve = [c.rel_l2 for c in results.records[rows_of(results.plan)[0].trainings["heat_1d"]].curve]
    assert errors(results, "fno", "scratch", "validation")["heat_1d"][0] == min(curve) < curve[-1]


def test_the_published_recipe_learns_through_its_rollout(tmp_path):
    settings = {"data.points": 32, "data.samples": 20, "data.output_frames": 3}
    settings |= {"training.epochs": 30, "training.learning_rate": 0.01, "models.fno.width": 8}
    request = {"profile": "paper", "models": "fno", "methods": "scratch", "tasks": "heat_1d"}
    assert errors(run_here(tmp_path, settings, **request), "fno", "scratch")["heat_1d"][0] < 0.3


@pytest.mark.parametrize(
    ("profile", "rates"),
    [("paper", [1e-3, 1e-3, 5e-4, 1e-3 / 2**7]), ("quick", [1 / 7500, 0.916, 0.912, 7e-4])],
)
def test_schedules(profile, rates):
    job = next(iter(plan_of(profile=profile).jobs.values()))
    descent, seen = Descent([nn.Parameter(torch.ones(1))], job.optimisation), []
    for step in (0, 195, 200, 1499):
        descent.follow_schedule(step, 1500, 150)
        seen.append(descent.optimizer.param_groups[0]["lr"])
    if profile == "quick":
        rates = [0.01 / 75, *(0.01 * rate for rate in rates[1:])]
    assert seen == pytest.approx(rates, rel=5e-3)


@given(st.dictionaries(st.sampled_from("abcd"), st.integers(1, 40), min_size=1))
def test_interleaving_gives_each_task_its_steps_evenly(steps):
    order = interleave(steps)
    assert Counter(order) == steps
    first_half = Counter(order[: len(order) // 2])
    assert all(abs(first_half[task] - count / 2) <= 1.5 for task, count in steps.items())


def test_an_epoch_shows_each_sample_once_with_all_its_frames_shifted_alike():
    fields = torch.arange(7 * 2 * 5.0).view(7, 2, 1, 5)
    batches = endless_draws(fields, batch_size=3, shift=True, seed=0)
    epoch = torch.cat([next(batches)() for _ in range(3)])
    offsets = epoch[:, 0, 0].argmin(-1).tolist()
    restored = torch.stack([s.roll(-offset, -1) for s, offset in zip(epoch, offsets, strict=True)])
    assert torch.equal(restored[restored[:, 0, 0, 0].argsort()], fields)
    assert len(set(offsets)) > 1


def descend(optimizer, weight, loss, steps):
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 0.1 * (1 - step / steps)
        optimizer.zero_grad()
        loss(weight).backward()
        optimizer.step()
    return weight.detach()


def test_soap_is_adamw_on_a_vector():
    ours, theirs = (nn.Parameter(torch.linspace(-1, 2, 5)) for _ in range(2))
    adamw = torch.optim.AdamW([theirs], betas=(0.9, 0.99), weight_decay=0.1)
    descend(Soap([ours], lr=0, weight_decay=0.1), ours, lambda w: w.cosh().sum(), 30)
    assert_close(ours, descend(adamw, theirs, lambda w: w.cosh().sum(), 30), atol=1e-5, rtol=0)


def test_soap_solves_an_ill_conditioned_problem_that_adam_does_not():
    inputs = torch.logspace(0, -3, 8)[:, None] * torch.linalg.qr(torch.randn(8, 8)).Q
    solution, left = torch.randn(8, 8), []
    for optimizer in (Soap, torch.optim.Adam):
        weight = nn.Parameter(torch.zeros(8, 8))
        descend(
            optimizer([weight], lr=0),
            weight,
            lambda w: (inputs @ (w - solution)).square().sum(),
            400,
        )
        left.append((weight - solution).norm() / solution.norm())
    assert left[0] < 0.1 < 0.3 < left[1]
