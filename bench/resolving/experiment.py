"""One part of a suite, filled in: its main experiment, and the variations on it."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench.errors import BadInput
from bench.registry import MODELS
from bench.resolving.models import model_settings
from bench.resolving.tasks import TaskRequest
from bench.settings import ModelSettings, Settings, TaskData
from bench.suite import Layer, Part, Suite, Table, merged, read_profile
from bench.validation import validate


@dataclass(frozen=True, kw_only=True)
class Draft:
    name: str
    label: str
    suite: Suite
    part: Part
    profile: str
    seeds: int
    pretraining_tasks: tuple[str, ...]
    new_tasks: tuple[str, ...]
    comparison: dict[str, tuple[str, ...]]

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.pretraining_tasks + self.new_tasks

    def experiments(self, overrides: Layer, dims: int | None) -> Iterator[Settings]:
        parts = [self.suite] if self.part is self.suite else [self.suite, self.part]
        given = [*(layer for part in parts for layer in part.layers(self.profile)), overrides]
        data = self._data(given, dims)
        layers = read_profile(self.profile, _sections(list(data.values()))), given

        def settings_of(model: str, methods: tuple[str, ...], trial: Table) -> ModelSettings:
            base = self.suite.variants.get(model, model)
            problems = [task.problem for task in data.values()]
            return model_settings(model, base, methods, *layers, trial, problems)

        comparison = self._with_yardsticks(data[self.tasks[0]].problem.steady)
        sweep = {
            model: tuple(settings_of(model, methods, trial) for trial in trials)
            for model, methods in comparison.items()
            if (trials := self._trials(model))
        }
        values = {
            "suite": self.name,
            "part": self.label,
            "profile": self.profile,
            "pretraining_tasks": self.pretraining_tasks,
            "new_tasks": self.new_tasks,
            "seeds": self.seeds,
            "data": data,
            "models": {m: settings_of(m, methods, {}) for m, methods in comparison.items()},
            "sweep": sweep,
            "forgetting": self.suite.forgetting,
        }
        main = validate(Settings, values)
        yield main.model_copy(update={"similarity": self.suite.similarity and len(data) > 1})
        yield from self._other_orders(main)
        yield from self._fewer_samples(main)

    def _data(self, given: list[Layer], dims: int | None) -> dict[str, TaskData]:
        own_epochs = any(
            not table.keys().isdisjoint({"epochs", "new_task_epochs"})
            for layer in given
            for table in (layer.training, *(m.get("training", {}) for m in layer.models.values()))
            if isinstance(table, dict)
        )
        data = {
            task: TaskRequest(
                name=task,
                profile=self.profile,
                given=merged(t for layer in given for t in (layer.data, layer.tasks.get(task, {}))),
                new=task in self.new_tasks,
                evaluations=self.suite.evaluations,
                own_epochs=own_epochs,
            ).resolve(dims)
            for task in self.tasks
        }
        kinds = {
            f"{task.problem.dims}D" + " and steady" * task.problem.steady: name
            for name, task in data.items()
        }
        if len(kinds) > 1:
            found = " and ".join(f"{task} is {kind}" for kind, task in kinds.items())
            raise BadInput(f"{found}; tasks that are learned together or in turn must agree")
        own_tasks = self.tasks == self.part.pretraining_tasks + self.part.new_tasks
        offered = {spec.evaluation for task in data.values() for spec in task.held_out}
        if own_tasks and (missing := set(self.suite.evaluations) - offered):
            raise BadInput(f"evaluations: none of {', '.join(data)} has a set for {min(missing)!r}")
        return data

    def _with_yardsticks(self, steady: bool) -> dict[str, tuple[str, ...]]:
        kinds = ("always", "steady" if steady else "evolving")
        yardsticks = [name for name, entry in MODELS.items() if entry.yardstick]
        learned = {m: methods for m, methods in self.comparison.items() if m not in yardsticks}
        added = [m for m in yardsticks if MODELS[m].yardstick in kinds or m in self.comparison]
        return learned | dict.fromkeys(added, ("scratch",))

    def _trials(self, model: str) -> tuple[Table, ...]:
        sweep = self.suite.sweep
        if not sweep or MODELS[self.suite.variants.get(model, model)].yardstick:
            return ()
        if not (trials := sweep.get(model) or sweep.get("all")):
            raise BadInput(f"sweep: {model} has no trials; every model gets the same number")
        return trials

    def _other_orders(self, main: Settings) -> Iterator[Settings]:
        if set(self.new_tasks) <= set(self.part.new_tasks):
            kept = (tuple(t for t in order if t in self.new_tasks) for order in self.part.orders)
            others = [order for order in dict.fromkeys(kept) if order != self.new_tasks]
            for number, order in enumerate(others, start=2):
                yield main.model_copy(update={"new_tasks": order, "variation": f"order_{number}"})

    def _fewer_samples(self, main: Settings) -> Iterator[Settings]:
        """The steps stay the same, so that only the number of samples differs."""
        for fraction in sorted(set(self.suite.sample_fractions)) if self.new_tasks else ():
            data = dict(main.data)
            for name in self.new_tasks:
                task = data[name]
                count = max(1, round(fraction * task.train.samples))
                train = task.train.model_copy(update={"samples": count})
                data[name] = task.model_copy(update={"train": train, "usual_samples": task.usual})
            variation = f"samples_{100 * fraction:g}%"
            yield main.model_copy(update={"data": data, "variation": variation})


def _sections(tasks: list[TaskData]) -> list[str]:
    """Return the parts of a profile that apply. A trick needs every task to allow it."""
    dims = f"{tasks[0].problem.dims}d"
    conditions = {
        f"{dims}_periodic": all(task.problem.periodic for task in tasks),
        f"{dims}_homogeneous": all(task.homogeneous for task in tasks),
        "unfamiliar": any(task.train.copied or task.problem.steady for task in tasks),
    }
    return ["all", dims, *(section for section, holds in conditions.items() if holds)]
