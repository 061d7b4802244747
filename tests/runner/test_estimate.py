"""What a dry run takes a step to cost."""

import pytest

from bench.execution import estimate
from bench.timing import Timing
from tests.helpers import plan_of


@pytest.mark.parametrize(("forecast", "expected"), [(0.04, 0.09), (1.0, 3 * 20 * 1.0)])
def test_only_a_very_slow_model_is_scaled_up_from_one_sample(forecast, expected, monkeypatch):
    """DeepONet's trunk costs as much for one sample as for a batch, which scaling would miss."""

    def timed(job, seconds, whole_cycles=True):
        return Timing("deeponet", "heat_1d", 0, 1, 1, job.optimisation and 0.09, forecast)

    monkeypatch.setattr(estimate, "time_model", timed)
    plan = plan_of({"training.batch_size": 20}, models="fno", methods="scratch", tasks="heat_1d")
    assert estimate._probe(next(iter(plan.jobs.values()))).train_step_seconds == expected
