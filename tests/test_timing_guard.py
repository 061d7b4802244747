"""The timing check's own logic. Nothing here is timed."""

from types import SimpleNamespace

import pytest
import torch

from tests.perf import guard
from tests.perf.counts import counts_of

COUNTS = {"calls": 100, "operations": 1000, "bytes": 0}
USUAL = COUNTS | {"time": 10, "waiting": 1}


def test_counts_by_hand():
    left, right = torch.ones(3, 4), torch.ones(4, 5)
    assert counts_of(lambda: (left @ right).relu_().T) == {
        "calls": 3,
        "operations": 2 * 3 * 4 * 5 + 15,
        "bytes": 4 * 15,
    }


@pytest.mark.parametrize(
    ("looks", "elsewhere", "passes"),
    [
        ([{}], False, True),
        ([{"time": 20}, {"waiting": 2}, {}], False, True),
        ([{"time": 15}] * 4, False, False),
        ([{"time": 15}], True, True),
        ([{"time": 15, "waiting": 1.5}] * 4, True, False),
        ([{"operations": 1500}] * 4, True, False),
        ([{"bytes": 1}] * 4, False, False),
    ],
)
def test_a_suspect_fails_only_if_it_stays_slow(looks, elsewhere, passes):
    processor, left = "abacus" if elsewhere else guard.processor(), list(looks)
    baseline = {"counts": {"case": COUNTS}, "times": {processor: {"case": 10}}}
    worker = SimpleNamespace(call=lambda *_: USUAL | left.pop(0))
    assert guard.check(worker, ["case"], baseline) == passes
    assert not left


@pytest.mark.parametrize(
    ("times", "passes"),
    [
        ({"reader": 15, "solver": 14}, True),
        ({"reader": 15}, False),
        ({"step": 15, "forecast": 15}, False),
        ({"reader": 25, "solver": 25}, False),
    ],
)
def test_only_unrelated_cases_excuse_a_slow_one(times, passes):
    names = [f"{kind}/{n}" for kind in ("step", "forecast", "solver", "reader") for n in range(10)]
    baseline = {
        "counts": dict.fromkeys(names, COUNTS),
        "times": {guard.processor(): dict.fromkeys(names, 10)},
    }
    worker = SimpleNamespace(call=lambda _, name, __: USUAL | {"time": times.get(name[:-2], 10)})
    assert guard.check(worker, names, baseline) == passes
