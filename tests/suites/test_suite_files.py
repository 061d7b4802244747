import numpy as np
import pytest

from bench.cli import main
from tests import files
from tests.helpers import plan_of, settings_of

ONE = 'pretraining_tasks = ["heat_1d"]\n'
FNO = '\n[compare]\nfno = ["scratch"]\n'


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
