"""`results/published` is what the code reports from its records."""

import shutil
from pathlib import Path

import pytest

import bench

PUBLISHED = Path(__file__).parent.parent / "results" / "published"


@pytest.mark.parametrize("name", sorted(plan.parent.name for plan in PUBLISHED.glob("*/run.json")))
def test_rebuilding_changes_no_table(name, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.reporting.drawing._drawn", lambda figure: True)
    monkeypatch.setattr("bench.reporting.report.page", lambda *_: "")
    written = shutil.ignore_patterns("*.csv", "tables", "figures")
    rebuilt = bench.report(
        shutil.copytree(PUBLISHED / name, tmp_path / name, ignore=written)
    ).folder
    tables = [path.relative_to(rebuilt) for path in rebuilt.glob("tables/*")]
    assert tables
    for file in [Path("metrics.csv"), *tables]:
        assert (rebuilt / file).read_bytes() == (PUBLISHED / name / file).read_bytes(), file
