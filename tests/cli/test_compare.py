import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.cli import main

FNO = "model == 'fno' and method == 'adapters'"
HEAT = f"{FNO} and task == 'heat_1d' and metric == 'rel_l2' and evaluation == 'test'"
EPOCHS = f"{FNO} and metric == 'epoch_seconds'"


@pytest.fixture
def changed(smoke, tmp_path):
    """A copy of the smoke run in which the rows that each query selects are scaled."""

    def change(factors, name="new", seeds=1):
        (tmp_path / name).mkdir(exist_ok=True)
        shutil.copy(smoke.folder / "run.json", tmp_path / name)
        metrics = pd.concat([smoke.metrics.assign(seed=n) for n in range(seeds)], ignore_index=True)
        for query, factor in factors.items():
            rows = metrics.query(query).index
            if factor == "diverged":
                metrics.loc[rows, ["value", "status"]] = np.nan, factor
            else:
                metrics.loc[rows, "value"] *= factor
        metrics.to_csv(tmp_path / name / "metrics.csv", index=False)
        return tmp_path / name

    return change


@pytest.mark.parametrize(
    ("factors", "status", "words"),
    [
        ({}, 0, "No regression"),
        ({HEAT: 1.2}, 0, "+20%"),
        ({HEAT: 1.5}, 1, "error on heat_1d"),
        ({HEAT: 0.5}, 0, "better"),
        ({HEAT: "diverged"}, 1, "was ok, is diverged"),
        ({EPOCHS: 1.1}, 0, "+10%"),
        ({EPOCHS: 1.5}, 1, "seconds per epoch"),
        ({f"{EPOCHS} and task == 'heat_1d'": 2}, 0, "No regression"),
        ({"metric.str.endswith('seconds')": 1.5}, 0, "reference work took +50%"),
    ],
)
def test_the_verdict(smoke, changed, capsys, factors, status, words):
    assert main(["compare", str(smoke.folder), str(changed(factors))]) == status
    assert words in capsys.readouterr().out


def test_seeds_measure_the_noise(changed):
    base = changed({}, "base", seeds=3)
    steady = bench.compare(base, changed({HEAT: 1.2}, seeds=3))
    assert steady.table.query("verdict == 'regression'")["limit"].tolist() == [pytest.approx(1.1)]
    scattered = {f"{HEAT} and seed == {n}": 1.2 * 1.5 ** (n - 1) for n in range(3)}
    (limit,) = bench.compare(base, changed(scattered, seeds=3)).table.query("limit > 1.2")["limit"]
    assert limit == pytest.approx(1.1 * 1.5 ** (2 / 3**0.5))


def test_a_tolerance_can_be_set(smoke, changed):
    new = str(changed({EPOCHS: 3}))
    assert main(["compare", str(smoke.folder), new, "--time-tolerance", "inf"]) == 0
    assert main(["compare", str(smoke.folder), new, "--time-tolerance=-1"]) == 2


def test_times_from_other_hardware_are_shown_but_not_judged(smoke, changed):
    new = changed({EPOCHS: 3})
    plan = (new / "run.json").read_text()
    (new / "run.json").write_text(plan.replace(smoke.plan.environment.hardware, "abacus"))
    times = bench.compare(smoke.folder, new).table.query("quantity == 'seconds per epoch'")
    assert set(times["verdict"]) == {"not judged"}


def test_what_cannot_be_compared_is_refused(smoke, changed, tmp_path):
    new = changed({})
    for name, (old, other), words in [
        ("run.json", ('"seed": 0,', '"seed": 1,'), "seed is 0 there, 1 here"),
        ("metrics.csv", ("sequential_1d", "another"), "no result in common"),
        ("metrics.csv", ("value", "worth"), "is damaged"),
    ]:
        whole = (new / name).read_text()
        (new / name).write_text(whole.replace(old, other))
        with pytest.raises(bench.BadInput, match=words):
            bench.compare(smoke.folder, new)
        (new / name).write_text(whole)
    with pytest.raises(bench.BadInput, match="not a run folder"):
        bench.compare(smoke.folder, tmp_path)


def test_a_users_model_that_learns_less_is_caught(tmp_path):
    plugin = Path(__file__).parents[2] / "examples" / "my_model.py"
    request = {"models": "my_model", "methods": "scratch", "tasks": "heat_1d", "plugins": plugin}
    for name, rate in {"base": 1e-2, "new": 1e-6}.items():
        settings = {"training.epochs": 20, "training.learning_rate": rate}
        bench.run(
            "sequential_1d", profile="smoke", settings=settings, out=tmp_path / name, **request
        )
    assert not bench.compare(tmp_path / "base", tmp_path / "new", time_tolerance=np.inf).ok
