"""A suite that asks for a sweep, task orders, fewer samples and every evaluation."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bench

EVERYTHING = """
pretraining_tasks = ["nagumo_1d"]
new_tasks = ["heat_1d", "wave_1d"]
orders = [["wave_1d", "heat_1d"]]
sample_fractions = [0.2]
evaluations = ["super_resolution", "ood", "rollout"]

[compare]
fno = ["adapters", "scratch"]

[training]
new_task_epochs = 4

[sweep]
all = [{ training.learning_rate = 1e6 }, { width = 6 }, { training.learning_rate = 1e-6 }]
"""


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everything")
    (folder / "mine.toml").write_text(EVERYTHING)
    return bench.run(folder / "mine.toml", profile="smoke", seeds=2, out=folder / "out")


def test_a_sweep_is_decided_on_validation_data_and_survives_a_diverged_trial(everything):
    table = pd.read_csv(everything.folder / "tables" / "sweep.csv")
    assert everything.ok
    assert list(table["chosen"]) == ["no", "yes", "no"] * 2
    assert list(table["validation_error"] == "diverged") == [True, False, False] * 2
    tested = everything.metrics.query("model == 'fno' and evaluation == 'test' and metric == 'mse'")
    assert len(tested) == 2 * 2 * 3 * 3
    assert (
        bench.load_model(
            everything.folder, "fno", method="scratch", task="heat_1d"
        ).model.lifting.linear.out_features
        == 6
    )


def test_fewer_samples_get_the_same_steps_and_the_same_pretraining(everything):
    main, *_ = everything.comparisons
    usual, reordered, fewer = (
        c.by_name["fno", "adapters"].rows[0] for c in (main, *main.variations)
    )
    jobs = [everything.plan.jobs[row.trainings["heat_1d"]] for row in (usual, fewer)]
    assert [(job.lessons[0].train.samples, job.steps) for job in jobs] == [(30, 12), (6, 12)]
    assert (
        usual.trainings["nagumo_1d"]
        == reordered.trainings["nagumo_1d"]
        == fewer.trainings["nagumo_1d"]
    )


def test_every_table_cell_follows_from_metrics_csv(everything):
    metrics = pd.read_csv(everything.folder / "metrics.csv")
    assert not metrics.duplicated([*metrics.columns[:9]]).any()
    tasks, new = ["nagumo_1d", "heat_1d", "wave_1d"], ["heat_1d", "wave_1d"]

    def values(row, metric="rel_l2", evaluation="test", tasks=tasks, stage=2):
        """For each seed, the mean over the tasks."""
        wanted = {
            "model": row["model"],
            "method": row["method"],
            "metric": metric,
            "evaluation": evaluation,
        }
        wanted |= {"stage": stage} if evaluation != "train" else {}
        rows = metrics[
            metrics["task"].isin(tasks) & (metrics[list(wanted)] == pd.Series(wanted)).all(axis=1)
        ]
        return rows.groupby("seed")["value"].mean().to_numpy()

    def forgetting(row, order=tasks, evaluation="test"):
        histories = [
            [values(row, "rel_l2", evaluation, [t], s) for s in range(n, 3)]
            for n, t in enumerate(order[:2])
        ]
        return np.mean([history[-1] - np.min(history, 0) for history in histories], 0)

    def on_learning(row):
        return np.mean([values(row, tasks=[task], stage=n) for n, task in enumerate(new, 1)], 0)

    def cell(table, row, column):
        evaluation = table.removeprefix("evaluation_") if table.startswith("evaluation") else "test"
        if table.startswith("forgetting"):
            _, model, method = table.split("_")
            return values({"model": model, "method": method}, tasks=[column], stage=row["stage"])
        if table == "sweep":
            return values(row, evaluation=f"validation_trial_{row['trial']}")
        if table == "samples":
            return values(
                row,
                evaluation={"samples_6": "test_samples_20%", "samples_30": "test"}[column],
                tasks=new,
            )
        if table == "orders":
            both = [values(row), values(row, evaluation="test_order_2")]
            lost = [forgetting(row), forgetting(row, ["nagumo_1d", "wave_1d"], "test_order_2")]
            return {
                "order_1": both[0],
                "order_2": both[1],
                "final_error": np.mean(both, 0),
                "forgetting": np.mean(lost, 0),
            }[column]
        if column in (*tasks, "final_error"):
            return values(row, evaluation=evaluation, tasks=[column] if column in tasks else tasks)
        if column == "forgetting":
            return forgetting(row)
        if column == "backward_transfer":
            return np.mean(
                [
                    values(row, tasks=[t], stage=n) - values(row, tasks=[t])
                    for n, t in enumerate(tasks[:2])
                ],
                0,
            )
        if column == "forward_transfer":
            return on_learning(dict(row) | {"method": "scratch"}) - on_learning(row)
        if column == "pretraining_seconds":
            return values(row, "train_seconds", "train", ["nagumo_1d"])
        if re.search("seconds|parameters|samples", column):
            return values(row, column, "train", new)
        return values(row, column, tasks=new if table == "adaptation" else tasks)

    checked = 0
    for path in everything.folder.glob("tables/*.csv"):
        table = pd.read_csv(path)
        names = [
            c for c in table if c not in ("stage", "trial") and not c.endswith(("_ci95", "_p"))
        ]
        for (number, column), value in (
            table[names].apply(pd.to_numeric, errors="coerce").stack().dropna().items()
        ):
            row = table.loc[number]
            seeds = cell(path.stem, row, column)
            assert value == pytest.approx(seeds.mean(), abs=1e-12), (path.name, column)
            if f"{column}_ci95" in row and np.isfinite(value):
                assert row[f"{column}_ci95"] == pytest.approx(
                    stats.t.ppf(0.975, 1) * stats.sem(seeds), abs=1e-9
                )
            checked += 1
    assert checked > 250


def test_every_error_follows_from_the_stored_weights_in_a_fresh_process(
    everything, python, tmp_path
):
    script = f"""
import bench, functools, json, numpy, pandas
load_dataset, load_model = map(functools.cache, (bench.load_dataset, bench.load_model))
run = {str(everything.folder)!r}
rows = pandas.read_csv(run + "/metrics.csv").query("metric == 'rel_l2'")
gaps = []
for row in rows[~rows.evaluation.str.contains("trial")].itertuples():
    split, variation = row.evaluation, ""
    if split.startswith(("test_", "validation_")):
        split, _, variation = split.partition("_")
    choice = dict(split="test", frames=50) if split == "rollout" else dict(split=split)
    fields = load_dataset(row.task, profile="smoke", **choice).fields
    where = dict(method=row.method, task=row.task, stage=row.stage, seed=row.seed)
    model = load_model(run, row.model, variation=variation, **where)
    future = fields[:, 10:].astype(float)
    miss = model(fields[:, :10], frames=future.shape[1]).numpy() - future
    error = numpy.sqrt((miss**2).sum((1, 2, 3)) / (future**2).sum((1, 2, 3))).mean()
    gaps.append(abs(error / row.value - 1))
print(json.dumps(gaps))
"""
    result = python("-c", script)
    assert result.returncode == 0, result.stderr
    gaps = json.loads(result.stdout)
    assert (len(gaps), max(gaps) < 1e-4) == (5 * 2 * 3 * (3 * 3 * 2 + 3), True)


def test_the_time_to_scratchs_error_follows_from_the_curves(everything):
    curves = everything.curves.query(
        "task == 'heat_1d' and evaluation == 'validation' and seed == 1"
    )
    goal = curves.query("method == 'scratch'")["rel_l2"].min()
    reported = everything.metrics.query(
        "metric == 'seconds_to_scratch_error' and task == 'heat_1d' and evaluation == 'train' "
        "and seed == 1"
    )
    assert len(reported) == 2
    for row in reported.itertuples():
        reached = curves[(curves["method"] == row.method) & (curves["rel_l2"] <= goal)]
        assert row.value == min(reached["seconds"], default=np.inf)
