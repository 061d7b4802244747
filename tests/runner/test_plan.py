import pytest

from bench import fingerprint
from bench.plan import planner
from bench.settings import Data, Training
from tests.helpers import plan_of, rows_of, settings_of

REQUEST = {"models": "fno", "methods": "replay"}
CHANGES = {
    **{f"data.{name}": 12 for name in Data.model_fields if name != "rollout_frames"},
    "training.optimizer": "adam",
    "training.weight_decay": 0.1,
    "training.batch_size": 3,
    "training.frames_per_call": 5,
    "training.predict_change": False,
    "training.loss": "frames",
    "training.random_shifts": False,
    "training.validation_checks": 1,
    "training.epochs": 3,
    "training.new_task_epochs": 3,
    "training.learning_rate": 0.5,
    "training.adaptation_learning_rate": 0.5,
    "training.schedule": "linear",
    "training.halve_every_joint": 3,
    "training.halve_every_single": 3,
    "training.halve_every_adaptation": 3,
    "training.replay_samples": 3,
    "training.lora_rank": 1,
    "training.ewc_samples": 3,
    "training.ewc_strength": 3,
    "models.fno.width": 6,
}


def final_keys(settings=None, **request):
    plan = plan_of({"training.schedule": "halving"} | (settings or {}), **request)
    return [row.evaluations[4] for row in rows_of(plan) if row.model == "fno"]


def test_each_setting_changes_the_key():
    assert {f"training.{name}" for name in Training.model_fields} <= CHANGES.keys()
    request = {"models": "fno", "methods": "replay,scratch,lora,ewc"}
    original = final_keys(**request)
    assert final_keys(**request) == original
    for name, value in CHANGES.items():
        assert final_keys({name: value}, **request) != original, name


def test_the_seed_the_machine_and_the_code_change_the_key(monkeypatch):
    keys = final_keys(seeds=2, **REQUEST)
    monkeypatch.setattr("bench.plan.environment._processor", lambda: "another")
    keys += final_keys(**REQUEST)
    monkeypatch.setattr(planner, "module_fingerprint", lambda module: "edited")
    keys += final_keys(**REQUEST)
    assert len(set(keys)) == 4


@pytest.mark.parametrize(
    ("module", "edited", "matters"),
    [
        ("bench.models.mphoenix", "mish.py", True),
        ("bench.models.fno", "mish.py", False),
        ("bench.training.jobs", "soap.py", True),
        ("bench.training.jobs", "metrics.py", True),
        ("bench.training.jobs", "figures.py", False),
        ("bench.datasets.catalogue", "stepper.py", True),
    ],
)
def test_a_fingerprint_covers_what_the_module_runs(monkeypatch, module, edited, matters):
    before, read = fingerprint.source_fingerprint(f"import {module}"), fingerprint.Path.read_text
    monkeypatch.setattr(
        fingerprint.Path,
        "read_text",
        lambda path, encoding: read(path, encoding) + "#" * (path.name == edited),
    )
    assert (fingerprint.source_fingerprint(f"import {module}") != before) == matters


def test_methods_share_their_pretraining():
    rows = {row.method: row for row in rows_of(plan_of(models="mphoenix"))}
    shared = {rows[m].trainings["nagumo_1d"] for m in ("gates", "gates+adapters", "finetune")}
    assert len(shared) == 1


def test_a_new_tasks_budget_leaves_the_pretraining_valid():
    first, second = (rows_of(plan_of({"training.new_task_epochs": n}))[0].trainings for n in (1, 2))
    assert first["burgers_1d"] == second["burgers_1d"]
    assert first["heat_1d"] != second["heat_1d"]


def test_every_learned_row_gets_the_same_steps():
    plan = plan_of(profile="quick", methods="finetune,adapters,scratch,joint")
    learned = [row for row in rows_of(plan) if not plan.experiments[0].models[row.model].yardstick]
    totals = {sum(plan.jobs[key].steps for key in set(row.trainings.values())) for row in learned}
    assert totals == {2 * 25 * 140 + 4 * 30 * 58}


def test_a_general_setting_overrides_a_profiles_recipe_for_one_model():
    assert settings_of(plan_of(profile="paper")).models["fno"].training.epochs == 500
    models = settings_of(plan_of({"training.epochs": 7}, profile="paper")).models
    assert models["fno"].training.epochs == 7


def test_the_paper_profile_is_the_published_architecture():
    models = settings_of(plan_of(profile="paper")).models
    assert models["mphoenix"].architecture == models["fno"].architecture == {}


def test_chosen_tasks_keep_their_roles():
    settings = settings_of(plan_of(tasks="wave_1d,burgers_1d,heat_1d"))
    assert settings.pretraining_tasks == ("burgers_1d",)
    assert settings.new_tasks == ("wave_1d", "heat_1d")


def test_a_suite_file_saved_on_windows(tmp_path):
    text = (
        'pretraining_tasks = ["heat_1d"]\r\n[compare]\r\nwno = ["joint"]\r\n[data]\r\nseed = 4\r\n'
    )
    (tmp_path / "mine.toml").write_bytes(text.encode("utf-8-sig"))
    settings = settings_of(plan_of(suite=str(tmp_path / "mine.toml")))
    assert (settings.suite, settings.data["heat_1d"].train.seed) == ("mine", 4)
    assert settings.models["wno"].methods == ("joint",)
