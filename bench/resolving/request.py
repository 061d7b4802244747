"""A user's request, and the experiments that it stands for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.choices import split_names
from bench.datasets.readers.access import file_name, is_remote
from bench.errors import BadInput, require, unknown
from bench.methods import METHODS
from bench.registry import DATASETS, MODELS
from bench.resolving.experiment import Draft
from bench.resolving.models import setting_names
from bench.settings import FileData, Settings, Training
from bench.suite import Layer, Part, Suite, Table, chosen, read_overrides, read_suites

Names = str | Sequence[str] | None
"""A list of names, or one string with commas between them."""

OWN_DATA = "data"
OWN_DATA_MODELS = ("fno", "unet")
FILE_OPTIONS = {
    "files": "--data",
    "validation_files": "--validation-data",
    "test_files": "--test-data",
    "key": "--key",
    "input_key": "--input-key",
    "axes": "--axes",
    "periodic": "--periodic",
}


@dataclass(frozen=True, kw_only=True)
class Request:
    suite: str | None = None
    files: Table = field(default_factory=dict)
    """The user's data, under the keys that a suite's task would use."""
    profile: str = "quick"
    models: Names = None
    methods: Names = None
    tasks: Names = None
    seeds: int = 1
    precision: str = "float32"
    overrides: Mapping[str, Any] = field(default_factory=dict)
    plugins: Sequence[str] = ()

    @property
    def name(self) -> str:
        return Path(self.suite).stem if self.suite else OWN_DATA

    def resolve(self, dims: int | None = None) -> list[Settings]:
        """`dims` replaces the tasks' own number of dimensions, for work that needs no data."""
        drafts = list(self._drafts(self._suites()))
        overrides = self._override_layer(drafts)
        try:
            return [settings for d in drafts for settings in d.experiments(overrides, dims)]
        except BadInput as error:
            ours = not (self.suite or "").lower().endswith(".toml")
            if ours or any(key.rpartition(".")[2] in str(error) for key in self.overrides):
                raise
            raise BadInput(f"{self.suite}: {error}") from None

    def _suites(self) -> dict[str, Suite]:
        if self.files and "files" not in self.files:
            raise BadInput(f"{FILE_OPTIONS[next(iter(self.files))]} needs --data")
        if self.suite:
            suites = read_suites(self.suite)
            return self._with_real_files(suites) if self.files else suites
        if not self.files:
            raise BadInput("name what to run with --suite NAME or --data FILE")
        if self.tasks is not None:
            raise BadInput("--tasks chooses among a suite's tasks; --data is one task")
        first = self.files["files"][0]
        name = Path(file_name(first if is_remote(first) else str(Path(first).absolute()))).stem
        task = re.sub(r"[,./\\\x00-\x1f]", "_", name).strip() or OWN_DATA
        suite = Suite(
            pretraining_tasks=(task,),
            tasks={task: self.files},
            compare=dict.fromkeys(OWN_DATA_MODELS, ("scratch",)),
            forgetting=False,
        )
        return {OWN_DATA: suite}

    def _with_real_files(self, suites: dict[str, Suite]) -> dict[str, Suite]:
        """With a suite, `--data` is the folder of the files that its tasks name."""
        folder, *more = self.files["files"]
        if more or len(self.files) > 1 or not (is_remote(folder) or Path(folder).is_dir()):
            raise BadInput("with --suite, --data takes one folder, and no other file options")

        def real(task: Table) -> Table:
            if "real_file" not in task:
                return task
            name = task["real_file"]
            found = [] if is_remote(folder) else sorted(Path(folder).rglob(name))
            return task | {"files": [str(found[0]) if found else f"{folder.rstrip('/')}/{name}"]}

        if not any("real_file" in task for s in suites.values() for task in s.tasks.values()):
            raise BadInput(
                f"{self.suite} reads no files; leave out --suite to run on your own data"
            )
        return {
            name: suite.model_copy(update={"tasks": {n: real(t) for n, t in suite.tasks.items()}})
            for name, suite in suites.items()
        }

    def _drafts(self, suites: dict[str, Suite]) -> Iterator[Draft]:
        parts = [
            (name, suite, label, part)
            for name, suite in suites.items()
            for label, part in (suite.parts or {"": suite}).items()
        ]
        own = [task for *_, part in parts for task in part.pretraining_tasks + part.new_tasks]
        known = [*own, *DATASETS] if len(parts) == 1 else own
        tasks = None if self.tasks is None else chosen("task", self.tasks, known)
        if self.models is not None:
            chosen("model", self.models, [m for s in suites.values() for m in s.models_known])
        for name, suite, label, part in parts:
            first, later = _roles(part, tasks, open_to_all=len(parts) == 1)
            if first and (comparison := self._comparison(suite)) is not None:
                yield Draft(
                    name=name,
                    label=label,
                    suite=suite,
                    part=part,
                    profile=self.profile,
                    seeds=self.seeds,
                    pretraining_tasks=first,
                    new_tasks=later,
                    comparison=comparison,
                )

    def _comparison(self, suite: Suite) -> dict[str, tuple[str, ...]] | None:
        """None if the models that were asked for are all another suite's variants."""
        if self.models is None and not suite.compare and not suite.similarity:
            raise BadInput(
                f"{self.suite}: compare: name at least one model, there or with --models"
            )
        names = [*suite.compare] if self.models is None else self.models
        names = split_names(names) if isinstance(names, str) else names
        models = [name for name in names if name in suite.models_known]
        if names and not models:
            return None
        return {
            model: suite.compare.get(model, suite.methods)
            if self.methods is None
            else chosen("method", self.methods, METHODS)
            for model in models
        }

    def _override_layer(self, drafts: list[Draft]) -> Layer:
        if not drafts:
            raise BadInput("no suite has both the models and the tasks that were chosen")
        models = {m: d.suite.variants.get(m, m) for d in drafts for m in d.comparison}
        for key in self.overrides:
            if key.partition(".")[0] not in Layer.model_fields or "." not in key:
                raise _unknown_setting(key, models)
        layer = read_overrides(self.overrides)
        for model in layer.models:
            require("model", model, [*MODELS, *models])
            if model not in {*models, *models.values()} and not MODELS[model].yardstick:
                raise BadInput(f"a setting is given for {model!r}, which is not in this run")
        for task in layer.tasks:
            require("task", task, [task for draft in drafts for task in draft.tasks])
        return layer


def file_options(*values: Any) -> Table:
    """Return those of the file options, in their usual order, that were given."""

    def listed(value: Any) -> list[str]:
        return [str(item) for item in ([value] if isinstance(value, str | Path) else value)]

    return {
        key: value if key in ("axes", "periodic") else listed(value)
        for key, value in zip(FILE_OPTIONS, values, strict=True)
        if value or value is False
    }


def _roles(
    part: Part, tasks: tuple[str, ...] | None, *, open_to_all: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Chosen tasks keep their roles. If none is a pretraining task, the first becomes one."""
    own = part.pretraining_tasks + part.new_tasks
    tasks = tuple(task for task in tasks or own if open_to_all or task in own)
    first = tuple(task for task in tasks if task in part.pretraining_tasks) or tasks[:1]
    return first, tuple(task for task in tasks if task not in first)


def _unknown_setting(key: str, models: Mapping[str, str]) -> BadInput:
    known = [f"data.{name}" for name in FileData.model_fields]
    known += [f"training.{name}" for name in Training.model_fields]
    known += [f"models.{m}.{name}" for m, base in models.items() for name in setting_names(base)]
    # A bare name, such as "epochs", most likely means the setting that ends in it.
    return unknown("setting", key, [name for name in known if name.endswith(f".{key}")] or known)
