"""One row of a table: a model with a method, over its seeds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bench.methods import METHODS, PROMPT_SAMPLES
from bench.outcome.measure import Measure, mean_of
from bench.plan.plan import Experiment, Plan, Row
from bench.store.records import Check, Record, Score

Place = tuple[int, str, str]
"""A stage, a task and an evaluation."""


@dataclass(frozen=True, eq=False)
class Entrant:
    plan: Plan
    experiment: Experiment
    records: Mapping[str, Record]
    rows: Sequence[Row]
    """One for each seed."""
    scratch: "Entrant | None" = None
    """The same model, trained on each task alone."""

    @property
    def model(self) -> str:
        return self.rows[0].model

    @property
    def method(self) -> str:
        return self.rows[0].method

    @property
    def name(self) -> str:
        return self.model if self.yardstick else f"{self.model}, {self.method}"

    @property
    def yardstick(self) -> bool:
        return self.experiment.models[self.model].yardstick

    @property
    def not_applicable(self) -> str | None:
        return self.rows[0].not_applicable

    @property
    def hardware(self) -> str:
        return self.plan.origins[self.rows[0].origin].environment.hardware

    @cached_property
    def stages(self) -> list[int]:
        return list(self.rows[0].evaluations or range(len(self.experiment.settings.new_tasks) + 1))

    @cached_property
    def scores(self) -> dict[int, dict[Place, Score]]:
        """By seed. A cell with no result has a score too, which says why."""
        return {row.seed: dict(self._costs(row)) | dict(self._errors(row)) for row in self.rows}

    def cell(self, task: str, evaluation: str = "test", stage: int | None = None) -> list[Score]:
        """Return each seed's score, by default after the last stage."""
        if stage is None:
            stage = self._stage_of_costs(task) if evaluation == "train" else self.stages[-1]
        absent = Score(task=task, evaluation=evaluation, status="n/a")
        return [scores.get((stage, task, evaluation), absent) for scores in self.scores.values()]

    def measure(
        self, metric: str, *tasks: str, evaluation: str = "test", stage: int | None = None
    ) -> Measure:
        """Return the metric's mean over the tasks."""
        measures = []
        for task in tasks:
            scores = dict(zip(self.scores, self.cell(task, evaluation, stage), strict=True))
            lacking = [score for score in scores.values() if metric not in score.metrics]
            if lacking:
                return Measure(trouble="n/a" if lacking[0].status == "ok" else lacking[0].status)
            measures.append(Measure({seed: s.metrics[metric] for seed, s in scores.items()}))
        return mean_of(measures)

    def cost(self, metric: str, *tasks: str) -> Measure:
        return self.measure(metric, *tasks, evaluation="train")

    @cached_property
    def matrices(self) -> dict[int, pd.DataFrame]:
        """For each seed, the test error by stage and task."""
        tasks = self.experiment.settings.tasks
        labels: dict[str, Any] = {"index": pd.Index(self.stages), "columns": pd.Index(tasks)}
        return {
            seed: pd.DataFrame(
                np.array(
                    [
                        [scores[s, t, "test"].metrics.get("rel_l2", np.nan) for t in tasks]
                        for s in self.stages
                    ]
                ),
                **labels,
            )
            for seed, scores in self.scores.items()
        }

    @cached_property
    def trouble(self) -> str:
        """Why a score over several cells is missing, if it is."""
        statuses = {s.status for scores in self.scores.values() for s in scores.values()}
        return next((status for status in ("failed", "diverged") if status in statuses), "n/a")

    def curve(self, seed: int, task: str) -> Sequence[Check]:
        row = self._by_seed.get(seed)
        return self.records[row.trainings[task]].curve if row and row.trainings else ()

    @cached_property
    def _by_seed(self) -> dict[int, Row]:
        return {row.seed: row for row in self.rows}

    def _stage_of_costs(self, task: str) -> int:
        return max(self.experiment.settings.stage_learned(task), self.stages[0])

    def _costs(self, row: Row) -> Iterator[tuple[Place, Score]]:
        for task, key in row.trainings.items():
            score = self._find(task, "train", key)
            if score.status == "ok":
                more = {"stored_samples": float(self._stored_samples(task))} | self._catching_up(
                    row, task
                )
                score = score.model_copy(update={"metrics": score.metrics | more})
            yield (self._stage_of_costs(task), task, "train"), score

    def _errors(self, row: Row) -> Iterator[tuple[Place, Score]]:
        for stage in self.stages:
            job = self.plan.jobs[row.evaluations[stage]] if row.evaluations else None
            cells = {c.task.name: c for c in job.cells} if job and job.kind == "evaluate" else {}
            for task in self.experiment.settings.tasks:
                if task not in cells:
                    yield (stage, task, "test"), Score(task=task, evaluation="test", status="n/a")
                    continue
                for name in (spec.evaluation for spec in cells[task].data):
                    score = self._find(task, name, row.evaluations[stage], *cells[task].needs)
                    yield (stage, task, name), score

    def _find(self, task: str, evaluation: str, job: str, *needs: str) -> Score:
        for score in self.records[job].scores:
            if (score.task, score.evaluation) == (task, evaluation):
                return score
        causes = (self.records[key].status for key in (*needs, job))
        status = next(status for status in causes if status != "ok")
        return Score(task=task, evaluation=evaluation, status=status)

    def _stored_samples(self, task: str) -> int:
        step, settings = METHODS[self.method].new_task, self.experiment.settings
        kept = PROMPT_SAMPLES * self.experiment.models[self.model].takes_examples
        if step and step.protection == "replay":
            kept = max(
                kept, settings.trials(self.model)[self.rows[0].trial].training.replay_samples
            )
        return min(settings.data[task].train.samples, kept)

    def _catching_up(self, row: Row, task: str) -> dict[str, float]:
        """The time of the first validation check that is as good as the best one from scratch."""
        rival = self if self.method == "scratch" else self.scratch
        in_turn = task in self.experiment.settings.new_tasks and METHODS[self.method].new_task
        same_machine = rival and rival.hardware == self.hardware
        if not (in_turn and same_machine and rival and (alone := rival.curve(row.seed, task))):
            return {}
        goal = min(check.rel_l2 for check in alone)
        times = [check.seconds for check in self.curve(row.seed, task) if check.rel_l2 <= goal]
        return {"seconds_to_scratch_error": min(times, default=float("inf"))}
