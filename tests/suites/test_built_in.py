"""Every built-in suite, at the smoke profile."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import bench
from bench.choices import PROFILES, SUITES
from bench.cli import main
from bench.methods import part_of
from bench.store.run_folder import RunFolder
from tests import files
from tests.helpers import plan_of, settings_of

DOCS = Path(__file__).parents[2] / "docs" / "suites.md"
INCLUDED = [
    name for path in SUITES.values() for name in tomllib.loads(path.read_text()).get("include", ())
]
# sequential_1d has the runner's own tests.
OUTERMOST = [name for name in SUITES if name not in [*INCLUDED, "sequential_1d"]]


@pytest.mark.parametrize("name", OUTERMOST)
def test_a_suite_runs_and_writes_the_files_that_the_docs_name(suite_run, name):
    results = suite_run(name)
    assert results.ok
    assert not [row for e in results.plan.experiments for row in e.rows if row.not_applicable]
    rows = [line for line in DOCS.read_text().splitlines() if f"| `{name}` |" in line]
    promised = re.findall(r"`((?:tables|figures)/[^`]+)`", "".join(rows))
    assert promised or name == "long_horizon_2d"
    for stem in promised:
        assert list(results.folder.glob(f"{stem}.*")), stem


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("name", [name for name in SUITES if not name.endswith("_paper")])
def test_a_suite_resolves_at_every_profile(name, profile):
    plan = plan_of(suite=name, profile=profile)
    assert plan.jobs
    assert not [row for e in plan.experiments for row in e.rows if row.not_applicable]


def test_a_dry_run_of_several_parts_names_them_all(capsys, empty_cache, tmp_path):
    assert (
        main(["run", "--suite", "darcy_2d", "--models", "fno", "--dry-run", "--out", str(tmp_path)])
        == 0
    )
    printed = capsys.readouterr().out
    assert ("darcy_2d, triangle" in printed, "time: about 0:0" in printed) == (True, True)


def test_the_paper_profile_has_the_sizes_of_table_4():
    models = plan_of(suite="operators_1d", profile="paper").experiments[0].models
    sizes = {name: sum(models[name].parts.values()) for name in ("mphoenix", "mphoenix_joint")}
    assert sizes == pytest.approx({"mphoenix": 2.50e6, "mphoenix_joint": 8.66e6}, rel=0.01)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_latex_table_compiles_and_fits_the_page(suite_run, smoke, tmp_path):
    tables = [
        t
        for run in (smoke, *map(suite_run, OUTERMOST))
        for t in sorted(run.folder.glob("tables/*.tex"))
    ]
    body = "".join(f"\\input{{{table}}}\\clearpage\n" for table in tables)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{body}\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:]
    assert not re.findall(r"Overfull.*|Float too large.*", result.stdout)


def test_the_papers_tables_follow_from_metrics_csv(suite_run):
    def read(run, name):
        return pd.read_csv(run.folder / name)

    run = suite_run("mphoenix_paper")
    metrics = read(run, "metrics.csv").set_index(["suite", "model", "task", "evaluation", "metric"])
    table = read(run, "tables/mphoenix_table1_2d_reported.csv").set_index("row")
    assert list(table.index[[0, 7, -1]]) == ["DeepONet", "m-PhOeNIX*", "linear"]
    ours = metrics["value"]["operators_2d", "mphoenix_joint", "heat_2d", "test", "rel_l2"]
    assert table.loc["m-PhOeNIX*", ["heat_2d", "heat_2d_reported"]].tolist() == [ours, "1.79 ± 0.4"]

    run = suite_run("multiphysics_paper")
    new = ["heat_convection_1d", "nagumo_advection_1d", "pdebench_reaction_diffusion_1d"]
    metrics = read(run, "metrics.csv").query("stage == 1 and evaluation in ('test', 'train')")
    means = (
        metrics[metrics["task"].isin(new)].groupby(["model", "method", "metric"])["value"].mean()
    )
    row = read(run, "tables/multiphysics_table2.csv").set_index("row").loc["Swin-v2 (p.+s.)"]
    for metric in ("mse", "nmae", "epoch_seconds"):
        assert row[metric] == pytest.approx(means["swin_v2", "adapters+core", metric])


def test_adaptation_leaves_the_core_as_it_was_bit_for_bit(suite_run):
    run, checked = suite_run("multiphysics_paper"), set()
    for comparison in run.comparisons:
        settings = comparison.settings
        for entrant in (
            e for e in comparison.learned if e.method not in ("scratch", "random_core")
        ):
            pretraining = entrant.rows[0].trainings[settings.pretraining_tasks[0]]
            before = load_file(RunFolder(run.folder).jobs.weights(pretraining))
            choice = {
                "method": entrant.method,
                "suite": settings.suite,
                "task": settings.new_tasks[0],
            }
            after = bench.load_model(run.folder, entrant.model, **choice).state_dict()
            core = [name for name in after if part_of(name) == "core"]
            same = [before[n].numpy().tobytes() == after[n].numpy().tobytes() for n in core]
            assert core
            # The one row that fine-tunes everything shows that a change would be seen.
            assert all(same) == (entrant.method != "adapters+core"), entrant.name
            checked.add((settings.title, entrant.model))
    assert len(checked) == 6 * 7


def test_every_adapted_model_reads_the_new_input(suite_run):
    run = suite_run("multiphysics_paper")
    history = torch.randn(2, 10, 2, 32) / 20
    reversed_flow = history * torch.tensor([[1], [-1]])
    for entrant in next(c for c in run.comparisons if c.settings.part == "heat").learned:
        model = bench.load_model(
            run.folder, entrant.model, method=entrant.method, task="heat_convection_1d"
        )
        assert not torch.allclose(model(history), model(reversed_flow), rtol=0, atol=1e-7), (
            entrant.name
        )


def test_an_adapted_model_needs_the_right_velocity(tmp_path):
    settings = {"training.epochs": 30, "training.new_task_epochs": 60, "data.new_task_samples": 100}
    settings |= {
        "models.fno.width": 16,
        "models.fno.projection_width": 64,
        "data.test_samples": 50,
        "data.input_frames": 1,
    }
    suite = tmp_path / "one.toml"
    suite.write_text(
        'pretraining_tasks = ["heat_1d"]\nnew_tasks = ["heat_convection_1d"]\nforgetting = false'
    )
    choice = {"models": "fno", "methods": "adapters,finetune", "settings": settings}
    run = bench.run(suite, profile="smoke", out=tmp_path / "out", **choice)
    assert "as their shapes differ" in (run.folder / "tables" / "summary.md").read_text()
    model = bench.load_model(run.folder, "fno", method="adapters", task="heat_convection_1d")
    data = bench.load_dataset("heat_convection_1d", 50, split="test", profile="smoke", frames=21)
    fields, velocity = torch.from_numpy(data.fields), torch.from_numpy(data.constants)[:, None]
    right, wrong = (
        (model(torch.cat([fields[:, :1], given], dim=2)) - fields[:, 1:]).norm()
        for given in (velocity, velocity.roll(1, 0))
    )
    assert right < 0.8 * wrong


def test_cross_physics_takes_real_files_and_says_which(tmp_path):
    names = ["1D_Advection_Sols_beta0.4", "1D_Burgers_Sols_Nu0.01", "ReacDiff_Nu0.5_Rho10.0"]
    (tmp_path / "Train").mkdir()
    for seed, name in enumerate(names):
        fields = files.waves(12, 101 if seed == 2 else 201, 64, seed=seed)
        files.pdebench_1d(
            tmp_path / "Train" / f"{name}.hdf5", fields, {"rho": 10} if seed == 2 else {}
        )
    data = settings_of(
        plan_of(suite="cross_physics", models="fno", files={"files": [str(tmp_path)]})
    ).data
    assert [task.source for task in data.values()] == [
        f"file {n}.hdf5 (PDEBench 1D)" for n in names
    ]
    assert [task.remarks[0] for task in data.values()][1:] == [
        "Frames 0 to 120 of 201 are used, one in 5.",
        "Frames 0 to 24 of 101 are used.",
    ]
