"""The metrics table regrouped by entrant: a model with a method, over its seeds."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bench.results import Results


@dataclass(frozen=True)
class Entrant:
    model: str
    method: str
    yardstick: bool
    tasks: tuple[str, ...]
    metrics: pd.DataFrame

    @cached_property
    def _test_errors(self) -> pd.DataFrame:
        metrics = self.metrics
        return metrics[(metrics["evaluation"] == "test") & (metrics["metric"] == "rel_l2")]

    @cached_property
    def matrices(self) -> list[pd.DataFrame]:
        """For each seed, the test error by stage and task."""
        return [
            errors.pivot(index="stage", columns="task", values="value")[list(self.tasks)]
            for _, errors in self._test_errors.groupby("seed")
        ]

    @cached_property
    def troubles(self) -> dict[tuple[int, str], str]:
        """The status of each (stage, task) that has no result for some seed."""
        missing = self._test_errors[self._test_errors["status"] != "ok"]
        cells = zip(missing["stage"], missing["task"], strict=True)
        return dict(zip(cells, missing["status"], strict=True))

    @property
    def stages(self) -> list[int]:
        return list(self.matrices[0].index)

    @property
    def trouble(self) -> str:
        """Why a score over several cells is missing, if it is."""
        return next(iter(self.troubles.values()), "n/a")

    def errors(self, stage: int, task: str) -> list[float]:
        return [matrix[task][stage] for matrix in self.matrices]

    def cost(self, metric: str, tasks: tuple[str, ...]) -> list[float]:
        """Return the metric's mean over the tasks, for each seed."""
        metrics = self.metrics
        costs = metrics[(metrics["metric"] == metric) & metrics["task"].isin(tasks)]
        return [values.mean(skipna=False) for _, values in costs.groupby("seed")["value"]]


def entrants(results: Results) -> list[Entrant]:
    plan = results.plan
    return [
        Entrant(
            str(model), str(method), plan.models[str(model)].yardstick, plan.settings.tasks, rows
        )
        for (model, method), rows in results.metrics.groupby(["model", "method"], sort=False)
    ]
