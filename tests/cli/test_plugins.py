import shutil
from pathlib import Path

import pytest

import bench
from bench.cli import main
from bench.object_fingerprint import object_fingerprint
from bench.plugins import load_plugins
from tests.helpers import errors, plan_of

EXAMPLES = Path(__file__).parents[2] / "examples"
MODEL = (EXAMPLES / "my_model.py").read_text()
RUN = ["run", "--suite", "sequential_1d", "--profile", "smoke", "--device", "cpu"]


def test_the_example_model_is_short_and_obeys_the_contract(capsys):
    assert len(MODEL.splitlines()) < 30
    assert main(["check", "my_model", "--plugin", str(EXAMPLES / "my_model.py")]) == 0
    assert capsys.readouterr().out.count("ok  ") == 14


def test_both_examples_run_in_parallel_workers_and_reload(python, tmp_path):
    plugins = ["--plugin", EXAMPLES / "my_model.py", "--plugin", EXAMPLES / "my_equation.py"]
    choice = ["--models", "my_model,fno", "--methods", "adapters", "--tasks", "burgers_1d,kdv_1d"]
    run = python("-m", "bench", *RUN, *plugins, *choice, "--jobs", 2, "--out", "out")
    assert run.returncode == 0, run.stderr
    assert errors(bench.load_results(tmp_path / "out"), "my_model", "adapters").shape == (2, 2)
    with pytest.raises(bench.BadInput, match="plugins="):
        bench.load_model(tmp_path / "out", "my_model", task="kdv_1d")
    model = bench.load_model(tmp_path / "out", "my_model", task="kdv_1d", plugins=plugins[1])
    assert model.task.horizon == 20


def test_the_example_equation_conserves_energy():
    load_plugins(EXAMPLES / "my_equation.py")
    energy = (bench.load_dataset("kdv_1d", 20).fields ** 2).mean((2, 3))
    assert energy[:, -1] == pytest.approx(energy[:, 0], rel=1e-4)


@pytest.mark.parametrize("edited", ["my_model.py", "my_layers.py"])
def test_editing_a_plugin_invalidates_its_results_and_no_others(tmp_path, edited):
    (tmp_path / "my_model.py").write_text(f"{MODEL}\nif False:\n    import my_layers\n")
    (tmp_path / "my_layers.py").write_text("SCALE = 1\n")

    def keys():
        load_plugins([tmp_path / "my_model.py", EXAMPLES / "my_equation.py"])
        plan = plan_of(models="my_model,fno", tasks="heat_1d,kdv_1d")
        return {key: job.model.name for key, job in plan.jobs.items()}

    before = keys()
    assert keys() == before
    with (tmp_path / edited).open("a") as file:
        file.write("SCALE = 2\n")
    after = keys()
    assert {before[key] for key in before.keys() - after.keys()} == {"my_model"}
    assert "my_model" not in {before[key] for key in before.keys() & after.keys()}


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("import bench\n", "import bnch\n", 2, "ModuleNotFoundError"),
        ("import bench\n", "import bench)\n", 2, "SyntaxError"),
        ("problem.output_frames\n", "problem.frames\n", 2, "AttributeError"),
        ("history.flatten(1, 2)", "history.flatten(1, 9)", 1, "IndexError"),
    ],
)
def test_an_error_is_shown_with_the_plugins_file_and_line(
    tmp_path, capsys, old, new, status, message
):
    plugin = tmp_path / "mine.py"
    plugin.write_text(MODEL.replace(old, new))
    choice = ["--models", "my_model", "--tasks", "heat_1d", "--methods", "scratch"]
    assert main([*RUN, "--plugin", str(plugin), *choice, "--out", str(tmp_path / "out")]) == status
    line = MODEL[: MODEL.index(old)].count("\n") + 1
    printed = capsys.readouterr().err
    assert message in printed
    assert f"mine.py, line {line})" in printed
    assert ("Traceback" in printed, "damaged" in printed) == (False, False)


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(bench.BadInput, match="built-in"):
        bench.register_model("fno")


def test_an_installed_package_registers_through_its_entry_point(python, tmp_path):
    shutil.copy(EXAMPLES / "my_model.py", tmp_path / "my_package.py")
    metadata = tmp_path / "my_package-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: my-package\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[operator_bench.models]\nmy_model = my_package:MyModel\n"
    )
    assert "my_model" in python("-m", "bench", "list", "models").stdout
    checked = python("-m", "bench", "check", "my_model")
    assert (checked.returncode, "my_model in 2D" in checked.stdout) == (0, True)


NOTEBOOK = f"""
SLOPE = {{slope}}
{MODEL.replace("gelu(block(field))", "leaky_relu(block(field), SLOPE)")}
results = bench.run("sequential_1d", profile="smoke", models="my_model", tasks="heat_1d")
assert results.ok
print(results.folder)
"""


def test_a_model_with_no_file_runs_repeats_and_follows_its_globals(python):
    first, again, changed = (python("-c", NOTEBOOK.format(slope=s)) for s in (0.1, 0.1, 0.2))
    assert first.returncode == changed.returncode == 0, first.stderr
    assert first.stdout == again.stdout != changed.stdout
    assert (again.stderr, "my_model on heat_1d" in changed.stderr) == ("", True)


def test_an_annotated_class_has_one_fingerprint_wherever_it_is_typed():
    def fingerprint(source):
        cell = {"__name__": "__main__"}
        exec(source, cell)
        return object_fingerprint(cell["Model"])

    source = "class Model:\n    width: int = 32\n"
    assert fingerprint("\n\n" + source) == fingerprint(source)
    assert fingerprint(source.replace("32", "64")) != fingerprint(source)
