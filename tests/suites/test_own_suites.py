"""Suites as users write them."""

import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bench
from bench.cli import main
from bench.training.similarity import similarity
from tests import files
from tests.helpers import plan_of, settings_of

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
ONE = 'pretraining_tasks = ["heat_1d"]\n'
FNO = '\n[compare]\nfno = ["scratch"]\n'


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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pretraining_tasks = [", "Invalid value"),
        ('pretraining_task = ["heat_1d"]', "the nearest is 'pretraining_tasks'"),
        ('new_tasks = ["heat_1d"]', "pretraining_tasks: name at least one task"),
        ('pretraining_tasks = "heat_1d"', "pretraining_tasks = 'heat_1d': should be a"),
        ('pretraining_tasks = ["heat"]', "pretraining_tasks: unknown task 'heat'"),
        (f'{ONE}new_tasks = ["heat_1d"]', "new_tasks: task 'heat_1d' is named twice"),
        (f"{ONE}[profiles.quik]", "profiles: unknown profile 'quik'; the nearest is 'quick'"),
        (f"{ONE}[profiles.paper.trainig]\nepochs = 1", "profiles.paper.trainig"),
        (f"{ONE}{FNO}[profiles.paper.training]\nepoch = 1", "profiles.paper.training.epoch"),
        (ONE, "compare: name at least one model"),
        (f'{ONE}[compare]\nfmo = ["scratch"]', "compare: unknown model 'fmo'"),
        (f'{ONE}[compare]\nfno = ["scrach"]', "compare.fno: unknown method"),
        (f'{ONE}[compare]\nfno = ["gates"]', "compare.fno: gates cannot run"),
        (f"{ONE}{FNO}[training]\nepoch = 1", "the nearest is 'training.epochs'"),
        (f"{ONE}{FNO}[data]\npoints = 2", "data.points = 2"),
        (f"{ONE}{FNO}[models.fno]\nmodes = 200", "models.fno: the grid holds at most"),
        (f"{ONE}{FNO}[models.fmo]\nmodes = 2", "models.fmo: unknown model"),
        (f"{ONE}{FNO}[tasks.wave_1d]\nsamples = 2", "tasks.wave_1d: unknown task"),
        (f'{ONE}{FNO}[tasks.heat_1d]\nfiles = "absent.h5"', "absent.h5: No such file"),
        (f'{ONE}{FNO}[variants]\nfno = "wno"', "variants.fno: a variant needs a new name"),
        (f'{ONE}new_tasks = ["heat_2d"]{FNO}', "heat_1d is 1D and heat_2d is 2D"),
        (f'{ONE}orders = [["wave_1d"]]', "orders: each order must list every new task"),
        (f"{ONE}sample_fractions = [0.5]", "sample_fractions: they apply to new_tasks"),
        (f'{ONE}evaluations = ["odd"]', "evaluations.0 = 'odd'"),
        (
            f'pretraining_tasks = ["darcy_square_2d"]\nevaluations = ["ood"]{FNO}',
            "evaluations: none of",
        ),
        (
            f'{ONE}evaluations = ["rollout"]{FNO}[data]\nrollout_frames = 5',
            "data.rollout_frames = 5",
        ),
        (
            f"{ONE}[sweep]\nfno = [{{}}, {{}}]\nwno = [{{}}, {{}}, {{}}]",
            "sweep: every model needs as many",
        ),
        (f"{ONE}{FNO}[sweep]\nwno = [{{}}, {{}}]", "sweep: fno has no trials"),
        (f"{ONE}{FNO}[sweep]\nall = [{{}}, {{ widht = 3 }}]", "the nearest is 'sweep.fno.width'"),
        (f"{ONE}[parts.a]\n{ONE}", "parts: a suite with parts lists its tasks"),
        ('include = ["mine.toml"]', "includes itself"),
        (f'include = ["darcy_2d"]\n{ONE}', "cannot also set pretraining_tasks"),
    ],
)
def test_a_bad_suite_file_is_refused_with_its_name_and_key(
    text, message, tmp_path, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.toml").write_text(text)
    assert main(["run", "--suite", "mine.toml", "--profile", "smoke"]) == 2
    printed = capsys.readouterr().err
    assert printed.startswith("error: mine.toml: ")
    assert (message in printed, printed.count("\n")) == (True, 1), printed


def test_a_suite_finds_its_files_and_the_suites_that_it_includes_beside_itself(tmp_path):
    np.save(tmp_path / "u.npy", files.waves(12, 4, 16))
    own = f"pretraining_tasks = ['mine']{FNO}[tasks.mine]\nfiles = 'u.npy'\naxes = 'ntx'"
    (tmp_path / "own.toml").write_text(own)
    (tmp_path / "both.toml").write_text('include = ["own.toml", "similarity"]')
    plan = plan_of(suite=str(tmp_path / "both.toml"))
    assert [e.settings.title for e in plan.experiments] == [
        "own",
        "similarity, 1d",
        "similarity, 2d",
    ]
    assert settings_of(plan).data["mine"].source == "file u.npy (plain npy)"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_needs_nothing_else_and_starts_with_its_caveats(smoke):
    page = Page((smoke.folder / "report.html").read_text())
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert sum("image/png" in link for link in page.links) == len(
        list(smoke.folder.glob("figures/*.png"))
    )
    in_order = [
        "it is not a result",
        "one seed cannot",
        "wave a yardstick beats every",
        "after the last task",
        "python -m bench run --suite sequential_1d --profile smoke",
    ]
    places = [page.text.index(text) for text in in_order]
    assert places == sorted(places)


def test_hostile_names_stay_text_everywhere(tmp_path):
    model, task = "=a_b%&<script>$x$", "_λ<i>#{1}%é"
    np.savez(
        tmp_path / "u.npz",
        **{name: files.waves(12, 4, 16, seed=len(name)) for name in ("=u", "<b>v")},
    )
    text = f"""pretraining_tasks = ['{task}']
        variants = {{ '{model}' = 'fno' }}
        compare = {{ '{model}' = ['scratch'] }}
        tasks = {{ '{task}' = {{ files = 'u.npz', key = ['=u', '<b>v'], axes = 'ntx' }} }}"""
    (tmp_path / "=50%.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    folder = bench.run(tmp_path / "=50%.toml", profile="smoke", out=tmp_path / "out").folder
    page = Page((folder / "report.html").read_text())
    assert (page.tags & {"script", "i", "b"}, model in page.text, task in page.text) == (
        set(),
        True,
        True,
    )
    for path in folder.rglob("*.csv"):
        assert not re.search(r'(^|,)"?=', path.read_text(), re.MULTILINE), path
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    body = "".join(rf"\input{{{table}}}" for table in folder.glob("tables/*.tex"))
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    latex = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True
    )
    assert latex.returncode == 0, latex.stdout[-1000:]


def test_similarity_by_hand():
    first = np.array([0.0, 0, 0, 1]).reshape(4, 1, 1, 1).repeat(2, axis=3)
    assert similarity(first, first) == pytest.approx(
        {
            "cosine_similarity": 1,
            "jaccard_distance": 0,
            "kl_divergence": 0,
            "mahalanobis_distance": 0,
        }
    )
    # The histograms are (3/4, 1/4) and (1/4, 3/4). The means differ by 1/2; the variance is 3/16.
    assert similarity(first, 1 - first) == pytest.approx(
        {
            "cosine_similarity": 0,
            "jaccard_distance": 1 - 0.5 / 1.5,
            "kl_divergence": (6.5 - 2.5) / 58 * np.log(6.5 / 2.5),
            "mahalanobis_distance": 0.5 / np.sqrt(3 / 16),
        }
    )
