"""PDEBench's and The Well's metrics, against their definitions written out with loops."""

import itertools
import math

import numpy as np
import pytest
import torch

from bench.models.problem import Problem
from bench.plan.jobs import ModelSpec, Task
from bench.training import scoring
from bench.training.predictor import Predictor


def scored(prediction, target, volume=1):
    """Persistence predicts its input, so any one frame can be put to the test."""
    _, _, channels, *grid = target.shape
    problem = Problem(
        grid=tuple(grid),
        input_frames=1,
        output_frames=target.shape[1],
        input_channels=channels,
        output_channels=channels,
    )
    names = tuple("abc"[:channels])
    task = Task(
        name="task",
        label=0,
        problem=problem,
        horizon=target.shape[1],
        channels=names,
        volume=volume,
    )
    model = ModelSpec(name="persistence", architecture={}, predicts_change=False, code="")
    fields = torch.cat([prediction, target], dim=1)
    return scoring.score(Predictor(model, task), fields, "test").metrics


@pytest.mark.parametrize("grid", [(30,), (5, 8), (3, 4, 6)])
@pytest.mark.parametrize("batch_size", [1, 3, 7])
def test_the_definitions_hold_at_any_batch_size(grid, batch_size, monkeypatch):
    monkeypatch.setattr(scoring, "POINTS_PER_BATCH", math.prod(grid) * batch_size)
    prediction, target = torch.randn(7, 1, 2, *grid), 1 + torch.randn(7, 3, 2, *grid)
    expected = {name: [] for name in ("rmse", "nrmse", "vrmse", "crmse", "max_error", "brmse")}
    for frame, channel in itertools.product(range(3), range(2)):
        truths = target[:, frame, channel].double().numpy()
        errors = prediction[:, 0, channel].double().numpy() - truths
        expected["crmse"].append(np.sqrt(np.mean([error.mean() ** 2 for error in errors])))
        expected["max_error"].append(np.abs(errors).max())
        for error, truth in zip(errors, truths, strict=True):
            faces = [error.take(end, axis).ravel() for axis in range(len(grid)) for end in (0, -1)]
            expected["brmse"].append(np.sqrt(np.mean(np.concatenate(faces) ** 2)))
            expected["rmse"].append(np.sqrt(np.mean(error**2)))
            expected["nrmse"].append(np.sqrt(np.mean(error**2) / np.mean(truth**2)))
            expected["vrmse"].append(np.sqrt(np.mean(error**2) / (truth.var(ddof=1) + 1e-7)))
    found = scored(prediction, target)
    assert {name: found[name] for name in expected} == pytest.approx(
        {name: np.mean(values) for name, values in expected.items()}, rel=1e-12
    )


@pytest.mark.parametrize("points", [32, 33])
def test_the_1d_fourier_bands_use_the_domains_length(points):
    prediction, target = torch.randn(2, 6, 1, 1, points)
    power = np.abs(np.fft.rfft((prediction.double() - target).numpy())) ** 2
    spectrum = 2 / points * np.sqrt(power.mean(0)).ravel()
    found = scored(prediction, target, volume=2)
    bands = [spectrum[:4].mean(), spectrum[4:12].mean(), spectrum[12:].mean()]
    assert [found[f"frmse_{band}"] for band in ("low", "mid", "high")] == pytest.approx(bands)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_error_along_either_diagonal_is_seen(sign):
    x, y = torch.arange(16)[:, None] / 16, torch.arange(24) / 24
    error = torch.cos(2 * math.pi * (3 * x + sign * 4 * y)).expand(2, 1, 1, 16, 24)
    found = scored(error, 0 * error)
    # Half of the amplitude lies in shell 5, one of the five shells from 4 to 8.
    assert (found["frmse_low"], found["frmse_mid"]) == pytest.approx((0, 0.5 / 5), abs=1e-6)
    assert "frmse_high" not in found


def test_against_a_zero_target_relative_errors_are_absolute():
    found = scored(torch.full((2, 1, 2, 8), 3.0), torch.zeros(2, 4, 2, 8))
    assert [found[name] for name in ("rel_l2", "nrmse", "rel_l2[b]")] == pytest.approx([3] * 3)


def test_predicting_the_spatial_mean_has_a_vrmse_of_about_one():
    target = torch.randn(3, 1, 1, 50)
    found = scored(target.mean(-1, keepdim=True).expand_as(target), target)
    assert found["vrmse"] == pytest.approx(math.sqrt(49 / 50))
