"""A finished run's records as tidy tables. Nothing here needs torch or the weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from bench.methods import METHODS, PROMPT_SAMPLES
from bench.plan.plan import Plan, Row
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
    def metrics(self) -> pd.DataFrame:
        """One value per row, as in metrics.csv. A cell with no result keeps its rows, empty."""
        rows = []
        for keys, status, score in self._cells():
            absent = dict.fromkeys(COSTS if keys[-1] == "train" else ERRORS, float("nan"))
            values = score.metrics if status == "ok" else absent
            rows += [(*keys, metric, value, status) for metric, value in values.items()]
        return self._table(rows, "metric", "value", "status")

    @cached_property
    def frames(self) -> pd.DataFrame:
        """The test error of each predicted frame, counted from 1, as in frames.csv."""
        rows = [
            (*keys, frame, *errors)
            for keys, status, score in self._cells()
            if status == "ok" and score.evaluation == "test"
            for frame, errors in enumerate(zip(*score.frames.values(), strict=True), start=1)
        ]
        return self._table(rows, "frame", "rel_l2", "rel_l2_std")

    @property
    def ok(self) -> bool:
        """Whether nothing diverged or failed."""
        return bool(self.metrics["status"].isin(["ok", "n/a"]).all())

    def _table(self, rows: list[tuple[Any, ...]], *columns: str) -> pd.DataFrame:
        table, caveat = pd.DataFrame(rows, columns=[*KEYS, *columns]), self.plan.settings.caveat
        return table.assign(caveat=caveat) if caveat else table

    def _cells(self) -> Iterator[tuple[tuple[Any, ...], str, Score]]:
        settings = self.plan.settings
        for row in self.plan.rows:
            names = (settings.suite, settings.profile, row.model, row.method, row.seed)
            cells = self._not_applicable() if row.not_applicable else self._measured(row)
            for stage, status, score in cells:
                yield (*names, stage, score.task, score.evaluation), status, score

    def _not_applicable(self) -> Iterator[tuple[int, str, Score]]:
        settings = self.plan.settings
        for stage in range(len(settings.new_tasks) + 1):
            for task in settings.tasks:
                yield stage, "n/a", Score(task=task, evaluation="test")

    def _measured(self, row: Row) -> Iterator[tuple[int, str, Score]]:
        for task, key in row.trainings.items():
            stage = max(self.plan.settings.stage_learned(task), min(row.evaluations))
            status, score = self._find(task, "train", key)
            samples = {"stored_samples": self._stored_samples(row, task)}
            yield stage, status, score.model_copy(update={"metrics": score.metrics | samples})
        for stage, key in row.evaluations.items():
            job = self.plan.jobs[key]
            assert job.kind == "evaluate"
            for cell in job.cells:
                for spec in cell.data:
                    yield stage, *self._find(spec.name, spec.split, key, *cell.needs)

    def _find(self, task: str, evaluation: str, job: str, *needs: str) -> tuple[str, Score]:
        for score in self.records[job].scores:
            if (score.task, score.evaluation) == (task, evaluation):
                return score.status, score
        causes = (self.records[key].status for key in (*needs, job))
        status = next(status for status in causes if status != "ok")
        return status, Score(task=task, evaluation=evaluation)

    def _stored_samples(self, row: Row, task: str) -> int:
        step, settings = METHODS[row.method].new_task, self.plan.settings
        kept = PROMPT_SAMPLES * self.plan.models[row.model].takes_examples
        if step and step.protection == "replay":
            kept = max(kept, settings.models[row.model].training.replay_samples)
        return min(settings.samples_of(task), kept)
