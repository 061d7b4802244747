import pytest
import torch
from torch.testing import assert_close

from bench.models.problem import Problem
from bench.models.yardsticks import Extrapolation, Linear, Mean, Persistence
from tests.helpers import errors, run_here

PROBLEM = Problem(grid=(1,), input_frames=3, output_frames=2)
HISTORY = torch.tensor([9.0, 1, 3]).view(1, 3, 1, 1)


def test_persistence_and_extrapolation_by_hand():
    assert Persistence(PROBLEM)(HISTORY).flatten().tolist() == [3, 3]
    assert Extrapolation(PROBLEM)(HISTORY).flatten().tolist() == [5, 7]


def test_linear_recovers_a_linear_rule():
    history = torch.randn(6, 3, 1, 5)
    future = torch.stack([history[:, 2] - history[:, 0], 4 * history[:, 1]], dim=1)
    model = Linear(PROBLEM)
    model.fit(history, future)
    assert_close(model(HISTORY).flatten(), torch.tensor([-6.0, 4]))


def test_the_data_give_the_yardstick_errors_of_an_independent_generator(tmp_path):
    final = run_here(tmp_path, profile="quick", models="linear", tasks="nagumo_1d,heat_1d,wave_1d")
    tasks = ["nagumo_1d", "heat_1d", "wave_1d"]
    persistence, linear = (
        errors(final, m, "scratch").loc[2, tasks] for m in ("persistence", "linear")
    )
    assert list(persistence) == pytest.approx([0.59, 0.21, 1.16], rel=0.12)
    assert 0.08 < linear["nagumo_1d"] < 0.12
    assert linear["heat_1d"] < 0.004
    assert linear["wave_1d"] < 0.0002


def test_the_mean_is_the_training_targets_and_keeps_its_points_on_a_finer_grid():
    mean = Mean(Problem(grid=(3, 2), input_frames=1, output_frames=1, steady=True))
    field = torch.tensor([[0.0, 2], [4, 6], [8, 10]])
    mean.fit(None, torch.stack([field - 1, field + 1])[:, None, None])
    finer = mean(torch.randn(1, 1, 1, 6, 4))[0, 0, 0]
    assert torch.equal(finer[::2, ::2], field)
    assert finer[1, 1] == 3
