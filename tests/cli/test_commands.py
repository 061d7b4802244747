import json
import shutil

import pytest

from bench.cli import main

RUN = "run --suite sequential_1d --profile smoke"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rnu", "unknown command 'rnu'; the nearest is 'run'"),
        ("run", "--suite"),
        (f"{RUN} --axes ntx", "--axes needs --data"),
        (f"{RUN} --data .", "reads no files"),
        (f"{RUN} --set data.stride=2", "applies to files"),
        ("run --suite cross_physics --data .", "1D_Advection_Sols_beta0.4.hdf5: No such file"),
        (
            "run --suite sequential1d",
            "unknown suite 'sequential1d'; the nearest is 'sequential_1d'",
        ),
        ("run --suite absent.toml", "absent.toml: No such file"),
        ("run --suite sequential_1d --profile quik", "the nearest is 'quick'"),
        (f"{RUN} --model fno", "unknown option '--model'; the nearest is '--models'"),
        (f"{RUN} --models m-PhOeNIX", "unknown model 'm-PhOeNIX'; the nearest is 'mphoenix'"),
        (f"{RUN} --models fno,fno", "named twice"),
        (f"{RUN} --models ,", "at least one model"),
        (f"{RUN} --methods fine-tune", "the nearest is 'finetune'"),
        (f"{RUN} --tasks burger_1d", "the nearest is 'burgers_1d'"),
        (f"{RUN} --seeds 0", "seeds = 0: should be greater than or equal to 1"),
        (f"{RUN} --jobs -2", "the nearest is 1"),
        (f"{RUN} --device gpu0", "unknown device 'gpu0'"),
        (f"{RUN} --set epochs", "KEY=VALUE"),
        (f"{RUN} --set epochs=3", "the nearest is 'training.epochs'"),
        (f"{RUN} --set fno.width=3", "the nearest is 'models.fno.width'"),
        (f"{RUN} --set training.epoch=3", "the nearest is 'training.epochs'"),
        (f"{RUN} --set models.fno.widht=3", "the nearest is 'models.fno.width'"),
        (f"{RUN} --set models.fnoo.width=3", "the nearest is 'fno'"),
        (f"{RUN} --set models.wno.width=3", "not in this run"),
        (f"{RUN} --set models.fno=3", "models.fno = 3"),
        (
            f"{RUN} --set models.fno.width=0",
            "models.fno.width = 0: should be greater than or equal",
        ),
        (f"{RUN} --set models.fno.width=true", "should be a number"),
        (f"{RUN} --set models.fno.modes=99", "at most 17 modes"),
        (f"{RUN} --set models.mphoenix.level=9", "at most 5"),
        (f"{RUN} --models wno --set models.wno.wavelet=db99", "the nearest is 'db9'"),
        (f"{RUN} --set training.learning_rate=nan", "finite"),
        (f"{RUN} --set training.epochs=1.5", "integer"),
        (f"{RUN} --set training.optimizer=sgd", "'soap', 'adam' or 'adamw'"),
        (f"{RUN} --set data.samples=1000000 --set data.points=8192", "GB"),
        (f"{RUN} --plugin absent.py", "not a Python file"),
        (f"{RUN} --tasks heat_1d,navier_stokes_2d", "navier_stokes_2d is 2D"),
        ("check unte", "the nearest is 'unet'"),
        ("list model", "the nearest is 'models'"),
        ("time --models fn0", "the nearest is 'fno'"),
        ("time --models avit", "avit does not work in 1D"),
        ("report nowhere", "no run.json"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(command, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.err.count("\n"), printed.out) == (1, "")
    assert not list(tmp_path.iterdir())


def test_a_newer_format_is_refused(tmp_path, capsys):
    (tmp_path / "run.json").write_text('{"format_version": 999}')
    assert main(["report", str(tmp_path)]) == 2
    assert "newer" in capsys.readouterr().err


def test_list_prints_json(capsys):
    assert main(["list", "methods", "--json"]) == 0
    assert "gates+adapters" in [item["name"] for item in json.loads(capsys.readouterr().out)]


def test_time_prints_json(capsys):
    assert (
        main(
            ["time", "--models", "fno,linear", "--tasks", "heat_1d", "--profile", "smoke", "--json"]
        )
        == 0
    )
    fno, linear = json.loads(capsys.readouterr().out)
    by_hand = 11 * 8 + 2 * (6 * 2 * 64 + 72) + 9 * 16 + 17 * 20
    assert (fno["model"], fno["task"], fno["parameters"]) == ("fno", "heat_1d", by_hand)
    assert fno["train_step_seconds"] > fno["inference_seconds"] > 0
    assert (linear["parameters"], linear["train_step_seconds"]) == (200, None)


def test_a_dry_run_estimates_and_writes_nothing(capsys, empty_cache, tmp_path):
    assert main([*RUN.split(), "--dry-run", "--out", str(tmp_path / "out")]) == 0
    printed = capsys.readouterr().out
    assert "108 of 108 to run" in printed
    assert "time: about 0:0" in printed
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["list"]])
def test_help_and_list_import_nothing_heavy(python, arguments):
    result = python("-X", "importtime", "-m", "bench", *arguments)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert (result.returncode, "argparse" in imported) == (0, True)
    assert not imported & {"torch", "numpy", "pandas", "pydantic"}


def test_report_rebuilds_the_same_files_without_torch_or_weights(smoke, python, tmp_path):
    only_records = shutil.ignore_patterns("*.safetensors", "*.csv", "*.html", "tables", "figures")
    copy = shutil.copytree(smoke.folder, tmp_path / "copy", ignore=only_records)
    result = python("-X", "importtime", "-m", "bench", "report", copy)
    assert result.returncode == 0
    assert "torch" not in {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    for file in [
        smoke.folder / "report.html",
        *smoke.folder.glob("*.csv"),
        *smoke.folder.glob("tables/*"),
    ]:
        assert (copy / file.relative_to(smoke.folder)).read_bytes() == file.read_bytes()
    assert len(list(copy.glob("figures/*"))) == len(list(smoke.folder.glob("figures/*")))
