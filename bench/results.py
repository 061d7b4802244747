"""A finished run's records as tidy tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from bench.outcome.comparison import Comparison, comparisons
from bench.outcome.entrant import Entrant
from bench.plan.plan import Plan
from bench.store.records import Record, Score
from bench.store.run_folder import RunFolder

KEYS = ["suite", "profile", "model", "method", "seed", "stage", "task", "evaluation"]
ERRORS = ("rel_l2", "rel_l2_std", "nmae", "mse")
COSTS = ("epoch_seconds", "parameters", "trainable_parameters", "stored_parameters")


def load_results(folder: str | Path) -> "Results":
    run = RunFolder(folder)
    plan = run.plan()
    return Results(run.path, plan, run.records(plan))


@dataclass(frozen=True, repr=False)
class Results:
    folder: Path
    plan: Plan
    records: dict[str, Record]

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r})"

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return comparisons(self.plan, self.records)

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """One value per row, as in metrics.csv. A cell with no result keeps its rows, empty."""
        rows = []
        for keys, score in self._cells():
            absent = dict.fromkeys(COSTS if score.evaluation == "train" else ERRORS, float("nan"))
            values = score.metrics if score.status == "ok" else absent
            rows += [(*keys, metric, value, score.status) for metric, value in values.items()]
        return self._table(rows, *KEYS, "metric", "value", "status")

    @cached_property
    def frames(self) -> pd.DataFrame:
        """The error of each predicted frame, counted from 1, as in frames.csv."""
        rows = [
            (*keys, frame, *errors)
            for keys, score in self._cells()
            if score.evaluation != "validation"
            for frame, errors in enumerate(zip(*score.frames.values(), strict=True), start=1)
        ]
        return self._table(rows, *KEYS, "frame", "rel_l2", "rel_l2_std")

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The validation error during the training that learned each task, as in curves.csv."""
        rows = [
            (*_keys(entrant, seed, stage, task, "validation"), *check.model_dump().values())
            for entrant in self._entrants()
            for seed, scores in entrant.scores.items()
            for stage, task, evaluation in scores
            if evaluation == "train"
            for check in entrant.curve(seed, task)
        ]
        return self._table(rows, *KEYS, "step", "seconds", "rel_l2")

    @cached_property
    def similarity(self) -> pd.DataFrame:
        """How alike each task's test data are to `other`: a task, or its own "ood" set."""
        rows = [
            (experiment.settings.suite, score.task, score.evaluation, *measure)
            for experiment in self.plan.experiments
            if experiment.similarity
            for score in self.records[experiment.similarity].scores
            for measure in score.metrics.items()
        ]
        return self._table(rows, "suite", "task", "other", "measure", "value")

    @property
    def ok(self) -> bool:
        """Whether nothing failed, and nothing diverged but a sweep's rejected trials."""
        kept = (
            s for e in self._entrants() for scores in e.scores.values() for s in scores.values()
        )
        failed = any(record.status == "failed" for record in self.records.values())
        return not failed and all(score.status in ("ok", "n/a") for score in kept)

    def _table(self, rows: list[tuple[Any, ...]], *columns: str) -> pd.DataFrame:
        table, caveat = pd.DataFrame(rows, columns=list(columns)), self.plan.caveat
        return table.assign(caveat=caveat) if caveat else table

    def _entrants(self) -> Iterator[Entrant]:
        for main in self.comparisons:
            for comparison in (main, *main.variations):
                yield from comparison.entrants

    def _cells(self) -> Iterator[tuple[tuple[Any, ...], Score]]:
        for entrant in self._entrants():
            for seed, scores in entrant.scores.items():
                for place, score in scores.items():
                    yield _keys(entrant, seed, *place), score
        # Of a sweep's trials, only what chose among them is shown.
        for comparison in self.comparisons:
            for trials in (trials for trials in comparison.trials.values() if trials[1:]):
                for number, trial in enumerate(trials, start=1):
                    name, stage = f"validation_trial_{number}", trial.stages[-1]
                    for task in comparison.settings.tasks:
                        for seed, score in zip(
                            trial.scores, trial.cell(task, "validation"), strict=True
                        ):
                            yield _keys(trial, seed, stage, task, name), score


def _keys(entrant: Entrant, seed: int, stage: int, task: str, evaluation: str) -> tuple[Any, ...]:
    """A variation has evaluations of its own, so that no query mixes it in by accident."""
    settings = entrant.experiment.settings
    evaluation = "_".join(filter(None, (evaluation, settings.variation)))
    names = settings.suite, settings.profile, entrant.model, entrant.method
    return *names, seed, stage, task, evaluation
