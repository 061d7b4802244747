import csv
import io
import math

import pandas as pd
import pytest

from bench.reporting import continual
from bench.reporting.table import Entry, Table, measured, percent
from bench.reporting.tables import summary_table
from tests.helpers import errors, run_here

LEARNED = {"a": 0, "b": 1, "c": 2}
MATRIX = pd.DataFrame({"a": [0.2, 0.1, 0.5], "b": [0.05, 0.3, 0.4], "c": [0.9, 0.8, 0.3]})


def test_continual_scores_by_hand():
    assert continual.final_error(MATRIX) == pytest.approx(0.4)
    assert continual.forgetting(MATRIX, LEARNED) == pytest.approx((0.4 + 0.1) / 2)
    assert continual.backward_transfer(MATRIX, LEARNED) == pytest.approx(-(0.3 + 0.1) / 2)
    scratch = pd.DataFrame(0.5, index=MATRIX.index, columns=MATRIX.columns)
    assert continual.forward_transfer(MATRIX, scratch, LEARNED) == pytest.approx(0.2)


def test_a_missing_cell_is_never_skipped():
    holed = MATRIX.replace(0.5, math.nan)
    assert math.isnan(continual.final_error(holed))
    assert math.isnan(continual.forgetting(holed, LEARNED))
    assert measured([0.1, math.nan], percent, missing="diverged") == Entry("diverged")


@pytest.mark.parametrize(
    ("fraction", "text"),
    [
        (0, "0"),
        (-0.0, "0"),
        (0.00011234, "0.0112"),
        (0.5, "50.0"),
        (12.34, "1234"),
        (1e-9, "1e-07"),
    ],
)
def test_only_zero_is_shown_as_zero(fraction, text):
    assert percent(fraction) == text


def test_names_stay_text():
    table = Table("50%", {"m": "m", "e": "e"}, [[Entry("=a_b&<c>|"), Entry("1", -1.0)]], labels=1)
    assert list(csv.reader(io.StringIO(table.csv())))[1] == ["'=a_b&<c>|", "-1.0"]
    assert r"=a\_b\&\textless{}c\textgreater{}\textbar{} & 1 \\" in table.latex()
    assert r"\caption{50\%}" in table.latex()
    assert r"=a_b\&\<c\>\|" in table.markdown()


def test_the_summary_follows_from_the_metrics(smoke):
    summary = pd.read_csv(smoke.folder / "tables" / "summary.csv", index_col=["model", "method"])
    for (model, method), row in summary.iterrows():
        final = errors(smoke, model, method).loc[4]
        assert list(row[final.index]) == pytest.approx(list(final))
        assert row["final_error"] == pytest.approx(final.mean())
    assert summary.loc["mphoenix", "gates"]["forgetting"] == 0
    assert summary.loc["fno", "replay"][["stored_samples", "told_task"]].tolist() == [5, "no"]
    assert summary.loc["fno", "adapters"]["stored_parameters"] == 11 * 8 + 9 * 16 + 17 * 20


def test_the_best_is_bold_and_losers_to_a_yardstick_are_marked(smoke):
    table = summary_table(smoke)
    wave = {row[0].text: row[list(table.columns).index("wave_1d")] for row in table.rows}
    assert [model for model, entry in wave.items() if entry.best] == ["linear"]
    assert [model for model, entry in wave.items() if "*" in entry.text] == ["mphoenix", "fno"]


def test_smoke_is_labelled_in_every_table(smoke):
    files = [*smoke.folder.glob("tables/*"), *smoke.folder.glob("*.csv")]
    assert files
    assert all("not a result" in file.read_text() for file in files)


def test_several_seeds_show_their_spread(tmp_path):
    results = run_here(tmp_path, models="fno", methods="scratch", tasks="heat_1d", seeds=2)
    values = results.metrics.query("model == 'fno' and metric == 'rel_l2' and evaluation == 'test'")
    cell = summary_table(results).rows[0][2]
    assert cell.value == pytest.approx(values["value"].mean())
    assert cell.text.endswith(f"± {percent(values['value'].std())}")
