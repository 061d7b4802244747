import math

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import bench
from bench import metrics
from bench.models.problem import Problem
from bench.plan.jobs import ModelSpec, Task
from bench.training import scoring
from bench.training.predictor import Predictor


def predictor(model, *, input_frames=4, per_call=2, frames=6, predicts_change=False):
    problem = Problem(grid=(16,), input_frames=input_frames, output_frames=per_call)
    spec = ModelSpec(name=model, architecture={}, predicts_change=predicts_change, code="")
    return Predictor(spec, Task(name="task", label=0, problem=problem, horizon=frames))


def score(predictor, fields):
    return scoring.score(predictor, fields, "test")


def test_metrics_by_hand():
    target = torch.tensor([[3.0, 0], [0, 4]]).view(1, 2, 1, 2)
    prediction = target + torch.tensor([[0.0, 0], [1, 0]]).view(1, 2, 1, 2)
    assert_close(metrics.relative_l2(prediction, target), torch.tensor([1 / 5]))
    assert_close(metrics.relative_l2_by_frame(prediction, target), torch.tensor([[0, 1 / 4]]))
    assert_close(metrics.nmae(prediction, target), torch.tensor([1 / 4 / 4]))
    assert_close(metrics.mse(prediction, target), torch.tensor([1 / 4]))


def test_the_error_is_a_mean_of_ratios_on_predicted_frames():
    fields = torch.tensor([[7.0, 1, 2], [7, 90, 100]]).view(2, 3, 1, 1).expand(2, 3, 1, 16)
    result = score(predictor("persistence", input_frames=2, frames=1), fields).metrics
    assert (result["rel_l2"], result["rel_l2_std"]) == pytest.approx((0.3, 0.2))


def test_scores_do_not_depend_on_the_batch_size(monkeypatch):
    fields, scores = torch.randn(20, 10, 1, 16), []
    for batch_size in (1, 7, 20):
        monkeypatch.setattr(scoring, "POINTS_PER_BATCH", 16 * batch_size)
        scores.append(score(predictor("extrapolation"), fields))
    for other in scores[1:]:
        assert (other.metrics, other.frames) == (
            pytest.approx(scores[0].metrics, rel=1e-12),
            scores[0].frames,
        )


def test_a_fixed_forecasts_score_ignores_the_context_length():
    fields = torch.randn(5, 10, 1, 16)
    short = score(predictor("persistence", input_frames=1), fields[:, 3:])
    assert short == score(predictor("persistence", input_frames=4), fields)


@pytest.mark.parametrize("per_call", [1, 4, 6])
def test_an_oracle_scores_zero_through_a_rollout(per_call):
    @bench.register_model("oracle")
    class Oracle(nn.Module):
        def __init__(self, problem):
            super().__init__()

        def forward(self, history):
            return torch.stack([history[:, -1].roll(n + 1, -1) for n in range(per_call)], dim=1)

    initial = 40 + 7 * torch.randn(5, 1, 16)
    fields = torch.stack([initial.roll(frame, -1) for frame in range(10)], dim=1)
    oracle = predictor("oracle", per_call=per_call)
    oracle.scaling.fit([fields])
    assert score(oracle, fields).metrics["rel_l2"] < 1e-7


def test_a_predicted_change_is_scaled_by_the_typical_change():
    @bench.register_model("one")
    class One(nn.Module):
        def __init__(self, problem):
            super().__init__()

        def forward(self, history):
            return torch.ones_like(history[:, :2])

    fields = torch.randn(5, 1, 1, 16) + 3 * torch.arange(10.0).view(1, 10, 1, 1)
    rising = predictor("one", predicts_change=True)
    rising.scaling.fit([fields])
    assert_close(rising(fields[:, :4]), fields[:, 4:])


def test_an_output_that_would_broadcast_is_refused():
    lazy = predictor("persistence")
    lazy.model.forward = lambda history: history[:, -1:]
    with pytest.raises(ValueError, match=r"\(5, 1, 1, 16\), not \(5, 2, 1, 16\)"):
        lazy(torch.randn(5, 4, 1, 16))


def test_one_bad_sample_makes_the_cell_diverged():
    fields = torch.randn(5, 10, 1, 16)
    fields[3, 3] = math.inf
    result = score(predictor("persistence"), fields)
    assert (result.status, result.metrics) == ("diverged", {})


def test_a_rollout_keeps_the_constant_fields_and_an_oracle_scores_zero():
    @bench.register_model("oracle")
    class Oracle(nn.Module):
        def __init__(self, problem):
            super().__init__()

        def forward(self, history):
            return history[:, -1:, :1] + history[:, :1, 1:]

    rate = torch.randn(5, 1, 1, 16).expand(5, 9, 1, 16)
    fields = torch.cat([rate.cumsum(1), rate], dim=2)
    problem = Problem(grid=(16,), input_frames=2, output_frames=1, input_channels=2)
    spec = ModelSpec(name="oracle", architecture={}, predicts_change=False, code="")
    oracle = Predictor(spec, Task(name="task", label=0, problem=problem, horizon=7))
    assert score(oracle, fields).metrics["rel_l2"] < 1e-6
