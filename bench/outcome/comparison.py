"""The entrants of one experiment, each at the trial that did best on validation data."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bench.outcome.entrant import Entrant
from bench.outcome.measure import Measure
from bench.plan.plan import Experiment, Plan, Row
from bench.settings import Settings
from bench.store.records import Record


@dataclass(frozen=True, eq=False)
class Comparison:
    plan: Plan
    experiment: Experiment
    records: Mapping[str, Record]
    variations: Sequence["Comparison"] = ()
    """The same in other orders, or with fewer samples."""

    @property
    def settings(self) -> Settings:
        return self.experiment.settings

    @cached_property
    def trials(self) -> dict[tuple[str, str], list[Entrant]]:
        """By model and method."""
        rows: dict[tuple[str, str], dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in self.experiment.rows:
            rows[row.model, row.method][row.trial].append(row)
        return {
            pair: [Entrant(self.plan, self.experiment, self.records, r) for r in trials.values()]
            for pair, trials in rows.items()
        }

    @cached_property
    def by_name(self) -> dict[tuple[str, str], Entrant]:
        def shortfall(trial: Entrant) -> float:
            error = self.validation_error(trial)
            return math.inf if error.trouble else error.mean

        best = {pair: min(t, key=shortfall) if t[1:] else t[0] for pair, t in self.trials.items()}
        return {p: replace(e, scratch=best.get((p[0], "scratch"))) for p, e in best.items()}

    @property
    def entrants(self) -> list[Entrant]:
        return list(self.by_name.values())

    @property
    def learned(self) -> list[Entrant]:
        return [e for e in self.entrants if not e.yardstick and not e.not_applicable]

    @property
    def evaluations(self) -> list[str]:
        """Those beyond validation and the test."""
        sets = [spec for data in self.settings.data.values() for spec in data.held_out[2:]]
        return list(dict.fromkeys(spec.evaluation for spec in sets))

    @property
    def machines(self) -> list[str]:
        return list(dict.fromkeys(entrant.hardware for entrant in self.entrants))

    def validation_error(self, entrant: Entrant) -> Measure:
        return entrant.measure("rel_l2", *self.settings.tasks, evaluation="validation")


def comparisons(plan: Plan, records: Mapping[str, Record]) -> list[Comparison]:
    parts: dict[tuple[str, str], list[Comparison]] = defaultdict(list)
    for experiment in plan.experiments:
        place = experiment.settings.suite, experiment.settings.part
        parts[place].append(Comparison(plan, experiment, records))
    return [replace(main, variations=others) for main, *others in parts.values()]
