"""Whole commands: two workers against one, 10,000 jobs, kills, and growth with the samples."""

import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

import bench
from bench.store.run_folder import RunFolder
from tests.helpers import plan_of, without_timings
from tests.kills import kill_at_random
from tests.perf.steps import seconds_of

BENCH = [sys.executable, "-m", "bench"]
RUN = [*BENCH, "run", "--suite", "sequential_1d", "--device", "cpu"]
SEEDS_FOR_10_000_JOBS = 134


def timed(*command):
    return seconds_of(partial(subprocess.run, command, check=True, capture_output=True))


def test_two_workers_against_one(tmp_path, monkeypatch):
    seconds = []
    for jobs in ("1", "2"):
        monkeypatch.setenv("BENCH_CACHE", str(tmp_path / f"cache_{jobs}"))
        independent = ["--suite", "operators_1d", "--models", "fno,wno"]
        seconds.append(timed(*RUN, *independent, "--jobs", jobs, "--out", tmp_path / jobs))
    print(f"\n{seconds[0]:.0f} s against {seconds[1]:.0f} s: {seconds[0] / seconds[1]:.2f}x")


def test_ten_thousand_jobs(smoke, tmp_path):
    """Every seed is given the first one's records, so nothing has to be trained."""
    plan, folder = plan_of(seeds=SEEDS_FOR_10_000_JOBS), RunFolder(tmp_path / "run")
    first = {(row.model, row.method): row for row in smoke.plan.experiments[0].rows}
    with folder.claimed_for(plan):
        for row in plan.experiments[0].rows:
            own, usual = (
                [*each.trainings.values(), *each.evaluations.values()]
                for each in (row, first[row.model, row.method])
            )
            for key, source in zip(own, usual, strict=True):
                record = smoke.records[source]
                # Only the first seed is illustrated.
                plain = [s.model_copy(update={"pictures": {}, "gates": []}) for s in record.scores]
                scores = tuple(plain) if row.seed else record.scores
                folder.jobs.write(key, record.model_copy(update={"scores": scores}))
    dry = ["--profile", "smoke", "--seeds", str(SEEDS_FOR_10_000_JOBS), "--dry-run"]
    planning, reporting = timed(*RUN, *dry), timed(*BENCH, "report", folder.path)
    print(f"\n{len(plan.jobs):,} jobs: dry run {planning:.1f} s, report {reporting:.1f} s")
    assert len(plan.jobs) > 10_000


def test_twenty_kills(tmp_path, monkeypatch):
    unbroken = bench.run("sequential_1d", device="cpu", out=tmp_path / "unbroken")
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    victims = kill_at_random([*RUN, "--out", tmp_path / "killed"], kills=20, longest_pause=25)
    assert victims == ["worker", "parent"] * 10
    killed = without_timings(bench.load_results(tmp_path / "killed"))
    pd.testing.assert_frame_equal(killed, without_timings(unbroken), check_exact=True)


@pytest.mark.parametrize("samples", [140, 1400, 14_000])
def test_growth_with_the_samples(samples, tmp_path, empty_cache):
    options = ["--models", "fno", "--methods", "scratch", "--tasks", "allen_cahn_1d", "--jobs", "1"]
    options += ["--set", f"data.samples={samples}", "--set", "training.epochs=2"]
    seconds = timed(*RUN, *options, "--out", tmp_path / "out")
    metrics = bench.load_results(tmp_path / "out").metrics.query("metric == 'epoch_seconds'")
    print(f"\n{samples:,} samples: {seconds:.1f} s, and {metrics['value'].item():.3g} s an epoch")
