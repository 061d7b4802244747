"""What format version 1 wrote must open in every later release."""

from pathlib import Path

import pytest
import torch

import bench
from bench.datasets.dataset import Dataset
from bench.metrics import relative_l2
from bench.reporting.tables import summary_table
from tests.helpers import errors

VERSION_1 = Path(__file__).parent / "formats" / "1"


@pytest.mark.parametrize(("model", "method"), [("mphoenix", "gates"), ("fno", "lora")])
def test_a_version_1_run_folder_and_data_file_still_give_their_table(model, method):
    results = bench.load_results(VERSION_1 / "run")
    assert [row[0].text for row in summary_table(results).rows].count(model) == 2
    fields = torch.from_numpy(Dataset.read(VERSION_1 / "heat_1d_test.h5").fields)
    predictor = bench.load_model(VERSION_1 / "run", model, method=method, task="heat_1d")
    error = relative_l2(predictor(fields[:, :10]), fields[:, 10:]).mean().item()
    assert error == pytest.approx(errors(results, model, method)["heat_1d"][1], rel=1e-4)
