"""A finished run's records as tidy tables."""

import gc
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bench.outcome.comparison import Comparison, comparisons
from bench.outcome.entrant import Entrant
from bench.plan.plan import Plan
from bench.store.records import Record, Score
from bench.store.run_folder import RunFolder

KEYS = ("suite", "profile", "model", "method", "seed", "stage", "task", "evaluation")
ERRORS = ("rel_l2", "rel_l2_std", "nmae", "mse")
COSTS = ("epoch_seconds", "parameters", "trainable_parameters", "stored_parameters")

Cells = tuple[Any, ...]


class Block(NamedTuple):
    """Rows of a tidy table that start alike and end alike."""

    start: Cells
    labels: Iterable[str | int]
    numbers: Iterable[Iterable[float]]
    """The columns after the label."""
    end: Cells = ()


class Tidy(NamedTuple):
    columns: tuple[str, ...]
    blocks: Iterable[Block]


def load_results(folder: str | Path) -> "Results":
    run, collecting = RunFolder(folder), gc.isenabled()
    # A large run is millions of objects, which the collector would visit again and again.
    gc.disable()
    try:
        plan = run.plan()
        return Results(run.path, plan, run.records(plan))
    finally:
        if collecting:
            gc.enable()


@dataclass(frozen=True, repr=False, eq=False)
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
        return self._frame("metrics")

    @cached_property
    def frames(self) -> pd.DataFrame:
        """The error of each predicted frame, counted from 1, as in frames.csv."""
        return self._frame("frames")

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The validation error during the training that learned each task, as in curves.csv."""
        return self._frame("curves")

    @cached_property
    def similarity(self) -> pd.DataFrame:
        """How alike each task's test data are to `other`: a task, or its own "ood" set."""
        return self._frame("similarity")

    @property
    def ok(self) -> bool:
        """Whether nothing failed, and nothing diverged but a sweep's rejected trials."""
        kept = (
            s for e in self._entrants() for scores in e.scores.values() for s in scores.values()
        )
        failed = any(record.status == "failed" for record in self.records.values())
        return not failed and all(score.status in ("ok", "n/a") for score in kept)

    def tidy(self) -> dict[str, Tidy]:
        """Return the four tables, each to be read once."""
        return {
            "metrics": Tidy((*KEYS, "metric", "value", "status"), self._metrics()),
            "frames": Tidy((*KEYS, "frame", "rel_l2", "rel_l2_std"), self._frames()),
            "curves": Tidy((*KEYS, "step", "seconds", "rel_l2"), self._curves()),
            "similarity": Tidy(("suite", "task", "other", "measure", "value"), self._similarity()),
        }

    def _frame(self, name: str) -> pd.DataFrame:
        (columns, blocks), caveat = self.tidy()[name], self.plan.caveat
        rows = [
            (*start, *middle, *end)
            for start, labels, numbers, end in blocks
            for middle in zip(labels, *numbers, strict=True)
        ]
        table = pd.DataFrame(rows, columns=list(columns))
        return table.assign(caveat=caveat) if caveat else table

    def _metrics(self) -> Iterator[Block]:
        for keys, score in self._cells():
            values = score.metrics
            if score.status != "ok":
                values = dict.fromkeys(COSTS if score.evaluation == "train" else ERRORS, math.nan)
            yield Block(keys, values, [values.values()], (score.status,))

    def _frames(self) -> Iterator[Block]:
        for keys, score in self._cells():
            if score.frames and score.evaluation != "validation":
                yield Block(keys, range(1, len(score.frames["rel_l2"]) + 1), score.frames.values())

    def _curves(self) -> Iterator[Block]:
        for entrant in self._entrants():
            for seed, scores in entrant.scores.items():
                for stage, task, evaluation in scores:
                    if evaluation == "train" and (curve := entrant.curve(seed, task)):
                        steps, *numbers = zip(*(vars(c).values() for c in curve), strict=True)
                        yield Block(_keys(entrant, seed, stage, task, "validation"), steps, numbers)

    def _similarity(self) -> Iterator[Block]:
        for experiment in self.plan.experiments:
            for score in (
                self.records[experiment.similarity].scores if experiment.similarity else ()
            ):
                start = experiment.settings.suite, score.task, score.evaluation
                yield Block(start, score.metrics, [score.metrics.values()])

    def _entrants(self) -> Iterator[Entrant]:
        for main in self.comparisons:
            for comparison in (main, *main.variations):
                yield from comparison.entrants

    def _cells(self) -> Iterator[tuple[Cells, Score]]:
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


def _keys(entrant: Entrant, seed: int, stage: int, task: str, evaluation: str) -> Cells:
    """A variation has evaluations of its own, so that no query mixes it in by accident."""
    settings = entrant.experiment.settings
    evaluation = "_".join(filter(None, (evaluation, settings.variation)))
    names = settings.suite, settings.profile, entrant.model, entrant.method
    return *names, seed, stage, task, evaluation
