"""From what a user asks for to complete, checked settings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.architecture import architecture_schema
from bench.choices import split_names
from bench.datasets.simulation import Simulation
from bench.errors import BadInput, describe, require, unknown
from bench.methods import METHODS
from bench.registry import DATASETS, MODELS
from bench.settings import Data, ModelSettings, Settings, Training
from bench.suite import Layer, Suite, read_overrides, read_profile, read_suite
from bench.validation import validate

Names = str | Sequence[str] | None
"""A list of names, or one string with commas between them."""


@dataclass(frozen=True, kw_only=True)
class Request:
    suite: str
    profile: str = "quick"
    models: Names = None
    methods: Names = None
    tasks: Names = None
    seeds: int = 1
    overrides: Mapping[str, Any] = field(default_factory=dict)

    def resolve(self, dims: int | None = None) -> Settings:
        """`dims` replaces the tasks' own number of dimensions, for work that needs no data."""
        suite = read_suite(self.suite)
        pretraining_tasks, new_tasks = self._tasks(suite)
        dims = dims or _dimensions(pretraining_tasks + new_tasks)
        comparison = self._comparison(suite)
        layers = [
            *read_profile(self.profile, dims),
            suite,
            suite.profiles.get(self.profile, Layer()),
            self._override_layer(comparison),
        ]
        for layer in layers:
            for model in layer.models:
                require("model", model, MODELS)
        data = {key: value for layer in layers for key, value in layer.data.items()}
        values = {
            "suite": Path(self.suite).stem,
            "profile": self.profile,
            "pretraining_tasks": pretraining_tasks,
            "new_tasks": new_tasks,
            "dims": dims,
            "seeds": self.seeds,
            "data": validate(Data, data, prefix="data."),
            "models": {
                name: _model_settings(name, methods, layers) for name, methods in comparison.items()
            },
        }
        return validate(Settings, values)

    def _tasks(self, suite: Suite) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Chosen tasks keep their roles. If none is a pretraining task, the first becomes one."""
        everything = suite.pretraining_tasks + suite.new_tasks
        tasks = _checked("task", everything if self.tasks is None else self.tasks, DATASETS)
        first = tuple(task for task in tasks if task in suite.pretraining_tasks) or tasks[:1]
        return first, tuple(task for task in tasks if task not in first)

    def _comparison(self, suite: Suite) -> dict[str, tuple[str, ...]]:
        models = _checked("model", [*suite.compare] if self.models is None else self.models, MODELS)
        comparison = {}
        for model in models:
            methods = suite.compare.get(model, suite.methods)
            chosen = _checked("method", methods if self.methods is None else self.methods, METHODS)
            if not MODELS[model].yardstick:
                comparison[model] = chosen
        return comparison | {name: ("scratch",) for name, kind in MODELS.items() if kind.yardstick}

    def _override_layer(self, models: Collection[str]) -> Layer:
        for key in self.overrides:
            if key.partition(".")[0] not in Layer.model_fields or "." not in key:
                raise _unknown_setting(key, models)
        layer = read_overrides(self.overrides)
        for model in layer.models:
            if require("model", model, MODELS) not in models:
                raise BadInput(f"a setting is given for {model!r}, which is not in this run")
        return layer


def _dimensions(tasks: Sequence[str]) -> int:
    found = {}
    for task in tasks:
        try:
            simulation = DATASETS[task].load()()
        except Exception as error:
            raise BadInput(f"task {task}: {describe(error)}") from error
        if not isinstance(simulation, Simulation):
            raise BadInput(f"task {task}: its function should return a bench.Simulation")
        found[simulation.dims] = task
    if len(found) > 1:
        kinds = " and ".join(f"{task} is {dims}D" for dims, task in found.items())
        raise BadInput(f"{kinds}; the tasks of one run must agree")
    return next(iter(found))


def _checked(kind: str, names: str | Sequence[str], choices: Collection[str]) -> tuple[str, ...]:
    if isinstance(names, str):
        names = split_names(names)
    if not names:
        raise BadInput(f"name at least one {kind}")
    for name in names:
        if names.count(require(kind, name, choices)) > 1:
            raise BadInput(f"{kind} {name!r} is named twice")
    return tuple(names)


def _model_settings(name: str, methods: tuple[str, ...], layers: list[Layer]) -> ModelSettings:
    architecture: dict[str, Any] = {}
    training: dict[str, Any] = {}
    for layer in layers:
        architecture |= layer.models.get(name, {})
        own_training = architecture.pop("training", {})
        if not isinstance(own_training, dict):
            raise BadInput(f"models.{name}.training should be a table of settings")
        training |= layer.training | own_training
    checked = validate(architecture_schema(name), architecture, prefix=f"models.{name}.")
    return ModelSettings(
        architecture=checked.model_dump(mode="json", exclude_defaults=True),
        training=validate(Training, training, prefix="training."),
        methods=methods,
    )


def _unknown_setting(key: str, models: Collection[str]) -> BadInput:
    known = [f"data.{name}" for name in Data.model_fields]
    known += [f"training.{name}" for name in Training.model_fields]
    known += [f"models.{m}.{name}" for m in models for name in architecture_schema(m).model_fields]
    # A bare name, such as "epochs", most likely means the setting that ends in it.
    return unknown("setting", key, [name for name in known if name.endswith(f".{key}")] or known)
