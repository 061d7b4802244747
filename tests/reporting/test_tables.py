import csv
import io
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from bench.outcome.measure import Measure, mean_of
from bench.reporting import continual
from bench.reporting.latex import latex
from bench.reporting.ranking import ranked
from bench.reporting.table import Entry, Table, measured, percent
from bench.reporting.tables import summary_table
from tests.helpers import errors, run_here

LEARNED = {"a": 0, "b": 1, "c": 2}
MATRIX = pd.DataFrame({"a": [0.2, 0.1, 0.5], "b": [0.05, 0.3, 0.4], "c": [0.9, 0.8, 0.3]})


def test_continual_scores_by_hand():
    assert continual.forgetting(MATRIX, LEARNED) == pytest.approx((0.4 + 0.1) / 2)
    assert continual.backward_transfer(MATRIX, LEARNED) == pytest.approx(-(0.3 + 0.1) / 2)
    scratch = pd.DataFrame(0.5, index=MATRIX.index, columns=MATRIX.columns)
    assert continual.forward_transfer(MATRIX, scratch, LEARNED) == pytest.approx(0.2)


def test_a_missing_cell_is_never_skipped():
    holed = MATRIX.replace(0.5, math.nan)
    assert math.isnan(continual.forgetting(holed, LEARNED))
    assert measured(mean_of([Measure({0: 0.1}), Measure(trouble="diverged")]), percent) == Entry(
        "diverged"
    )


@pytest.mark.parametrize(
    ("fraction", "text"),
    [
        (0, "0"),
        (-0.0, "0"),
        (0.00011234, "0.0112"),
        (0.5, "50.0"),
        (12.34, "1234"),
        (1e-9, "1.00e-07"),
    ],
)
def test_only_zero_is_shown_as_zero(fraction, text):
    assert percent(fraction) == text


def test_names_stay_text():
    table = Table("50%", {"m": "m", "e": "e"}, [[Entry("=a_b&<c>|"), Entry("1", -1.0)]], labels=1)
    assert list(csv.reader(io.StringIO(table.csv())))[1] == ["'=a_b&<c>|", "-1.0"]
    assert r"=a\_b\&\textless{}c\textgreater{}\textbar{} & 1 \\" in latex(table)
    assert r"\caption{50\%}" in latex(table)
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
    table = summary_table(smoke.comparisons[0])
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
    cell = summary_table(results.comparisons[0]).rows[0][2]
    assert cell.value == pytest.approx(values["value"].mean())
    assert cell.text.endswith(f"± {percent(12.7062 * values['value'].sem())}")


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(1, 99)), min_size=2, max_size=8))
def test_intervals_and_paired_tests_are_scipys(pairs):
    first, second = np.array(pairs, dtype=float).T
    assume(first.std() and (first - second).std())
    ours, theirs = (Measure(dict(enumerate(values))) for values in (first, second))
    low, high = stats.ttest_1samp(first, 0).confidence_interval()
    assert ours.interval == pytest.approx((high - low) / 2)
    assert ours.p_value(theirs) == pytest.approx(stats.ttest_rel(first, second).pvalue)


def test_a_lead_within_the_noise_is_not_bold_alone():
    # The third row overlaps the first too, but is behind it on every seed.
    rows = [[1.0, 2.0, 3.0], [1.5, 1.6, 3.2], [1.1, 2.11, 3.1], [9, 9, 9]]
    measures = [Measure(dict(enumerate(values))) for values in rows] + [Measure({0: 2.01})]
    entries = ranked(measures, [False] * 5)
    assert [entry.best for entry in entries] == [True, True, False, False, False]
    table = Table("", {"error": "error"}, [[entry] for entry in entries], labels=0)
    assert table.csv().splitlines()[0] == "error,error_ci95,error_p"


def test_a_large_latex_table_is_cut_up_and_loses_no_cell():
    rows = [[Entry(f"r{r}"), *(Entry(f"cell {r} of {c}.") for c in range(20))] for r in range(40)]
    text = latex(Table("", {str(c): "heading" for c in range(21)}, rows, labels=1))
    assert all(text.count(entry.text) == 1 for row in rows for entry in row[1:])
    assert text.count("r39 &") == 3 < text.count(r"\begin{table}")
