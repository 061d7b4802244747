"""What each format version wrote must open in every later release."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

import bench
from bench.metrics import relative_l2
from tests.helpers import errors

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize(
    ("version", "model", "method", "task"),
    [
        ("1", "mphoenix", "gates", "heat_1d"),
        ("1", "fno", "lora", "heat_1d"),
        ("2", "fno", "adapters", "heat_convection_1d"),
        ("3", "cno", "finetune", "heat_1d"),
    ],
)
def test_a_run_folder_and_data_file_still_give_their_error(version, model, method, task):
    folder = FORMATS / version
    data = bench.load_dataset(folder / f"{task}_test.h5")
    fields, constants = torch.from_numpy(data.fields), torch.from_numpy(data.constants)
    history = torch.cat([fields[:, :10], constants[:, None].repeat(1, 10, 1, 1)], dim=2)
    predictor = bench.load_model(folder / "run", model, method=method, task=task)
    error = relative_l2(predictor(history), fields[:, 10:]).mean().item()
    stored = errors(bench.load_results(folder / "run"), model, method)[task][1]
    assert error == pytest.approx(stored, rel=1e-4)
    assert (data.frame_spacing, data.periodic) == (pytest.approx(0.2), True)


@pytest.mark.parametrize("version", ["1/run", "2/run", "3/run", "3/packed"])
def test_a_run_folder_still_gives_its_report(version, tmp_path):
    run = shutil.copytree(FORMATS / version, tmp_path / "run")
    bench.report(run)
    assert "fno" in set(pd.read_csv(run / "tables" / "summary.csv")["model"])
    assert (run / "run.json").read_bytes() == (FORMATS / version / "run.json").read_bytes()
