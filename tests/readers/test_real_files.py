"""neuraloperator's sample files. BENCH_SAMPLE_DATA names their folder."""

import os
from pathlib import Path

import numpy as np
import pytest

import bench

FOLDER = Path(os.environ.get("BENCH_SAMPLE_DATA", "absent"))
FOLDER = FOLDER / "neuraloperator" if (FOLDER / "neuraloperator").is_dir() else FOLDER
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="BENCH_SAMPLE_DATA is not set")


def test_the_fine_darcy_file_at_stride_two_is_the_coarse_one():
    coarse = bench.load_dataset(FOLDER / "darcy_test_16.pt")
    fine = bench.load_dataset(FOLDER / "darcy_test_32.pt", stride=2)
    assert np.array_equal(coarse.fields, fine.fields)
    assert np.array_equal(coarse.constants, fine.constants)


@pytest.mark.parametrize(("name", "shape"), [("darcy", (1, 1, 16, 16)), ("burgers", (17, 1, 16))])
def test_fno_beats_every_yardstick(tmp_path, name, shape):
    train, test = (FOLDER / f"{name}_{split}_16.pt" for split in ("train", "test"))
    assert bench.load_dataset(train).fields.shape[1:] == shape
    settings = {"training.epochs": 3}
    results = bench.run(data=train, test_data=test, models="fno", settings=settings, out=tmp_path)
    errors = results.metrics.query("metric == 'rel_l2' and evaluation == 'test'")
    errors = errors.set_index("model")["value"]
    assert errors["fno"] < errors.drop("fno").min() / 2
