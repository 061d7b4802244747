"""Suites and profiles as their TOML files give them, and `--set` in the same form."""

import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from bench.choices import PROFILES, SUITES, split_names
from bench.errors import BadInput, blaming, check_name, require, unknown
from bench.methods import METHODS
from bench.registry import DATASETS, MODELS
from bench.settings import FileData, Frozen, Training
from bench.validation import validate

Table = dict[str, Any]
Evaluation = Literal["super_resolution", "ood", "rollout"]
FILE_LISTS = ("files", "validation_files", "test_files")


class Layer(Frozen):
    """Some of a run's settings. A later layer overrides an earlier one, key by key."""

    data: Table = {}
    training: Table = {}
    models: dict[str, Table] = {}
    """Each model's constructor keywords, and under "training" its own changes to the recipe."""
    tasks: dict[str, Table] = {}
    """Each task's own data settings, and its files if it is read from some."""


class Part(Layer):
    """Tasks that are learned together or in turn."""

    pretraining_tasks: tuple[str, ...] = ()
    new_tasks: tuple[str, ...] = ()
    orders: tuple[tuple[str, ...], ...] = ()
    """Further orders in which to learn the new tasks."""
    profiles: dict[str, Layer] = {}
    """A key names one profile, or several with commas between them."""

    def layers(self, profile: str) -> list[Layer]:
        return [self, *(v for key, v in self.profiles.items() if profile in split_names(key))]


class Suite(Part):
    description: str = ""
    include: tuple[str, ...] = ()
    parts: dict[str, Part] = {}
    compare: dict[str, tuple[str, ...]] = {}
    """The default comparison: each model with its methods."""
    methods: tuple[str, ...] = ("scratch",)
    """The methods of a model that `compare` does not name."""
    variants: dict[str, str] = {}
    """Further names for registered models, so that each can have settings of its own."""
    evaluations: tuple[Evaluation, ...] = ()
    sample_fractions: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = ()
    sweep: dict[str, Annotated[tuple[Table, ...], Field(min_length=2, max_length=1000)]] = {}
    similarity: bool = False
    forgetting: bool = True
    """Whether each row gets its forgetting matrix as a table and figures."""

    @property
    def models_known(self) -> list[str]:
        return [*MODELS, *self.variants]


def read_suites(name: str, within: Sequence[Path] = ()) -> dict[str, Suite]:
    """Return the suite, or those that it includes. `name` is built in, or a TOML file's path."""
    if name.lower().endswith(".toml") or Path(name).is_file():
        path = (within[-1].parent if within else Path()) / Path(name).expanduser()
    else:
        path = SUITES[require("suite", name, SUITES)]
    with blaming(path):
        if path.resolve() in within:
            raise BadInput("includes itself")
        suite = validate(Suite, _read_toml(path))
        if not suite.include:
            _check(suite)
            return {path.stem: suite}
        if others := sorted(suite.model_fields_set - {"description", "include"}):
            raise BadInput(f"include: a file that includes suites cannot also set {others[0]}")
        with blaming("include"):
            members = [read_suites(member, [*within, path.resolve()]) for member in suite.include]
            named_once("suite", [name for member in members for name in member])
        return {name: suite for member in members for name, suite in member.items()}


def read_profile(name: str, sections: Sequence[str]) -> list[Layer]:
    """Return those sections of a profile, after the same of the profile that it extends."""
    return _layers(PROFILES[require("profile", name, PROFILES)], sections)


def read_overrides(overrides: Mapping[str, Any]) -> Layer:
    """Turn dotted keys, such as `training.epochs`, into a layer."""
    tree: Table = {}
    for key, value in overrides.items():
        *tables, leaf = key.split(".")
        table = tree
        for name in tables:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise BadInput(f"setting {key!r}: {name!r} is a value, not a table")
        table[leaf] = value
    return validate(Layer, tree)


def merged(tables: Iterable[Table]) -> Table:
    return {key: value for table in tables for key, value in table.items()}


def chosen(kind: str, names: str | Sequence[str], choices: Collection[str]) -> tuple[str, ...]:
    names = split_names(names) if isinstance(names, str) else names
    if not names:
        raise BadInput(f"name at least one {kind}")
    return named_once(kind, [require(kind, name, choices) for name in names])


def named_once(kind: str, names: Sequence[str]) -> tuple[str, ...]:
    for name in names:
        if names.count(name) > 1:
            raise BadInput(f"{kind} {name!r} is named twice")
    return tuple(names)


def _layers(path: Path, sections: Sequence[str]) -> list[Layer]:
    table = tomllib.loads(path.read_text(encoding="utf-8"))
    base = _layers(path.with_stem(table["extends"]), sections) if "extends" in table else []
    return [*base, *(Layer(**table.get(key, {})) for key in sections)]


def _read_toml(path: Path) -> Table:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BadInput(str(error.strerror)) from None
    except UnicodeDecodeError:
        raise BadInput("is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(str(error)) from None
    _anchor_files(table, path.parent)
    return table


def _anchor_files(table: Table, folder: Path) -> None:
    """A suite's data files are found from the suite, wherever the command is given."""

    def anchored(file: Any) -> Any:
        local = isinstance(file, str) and "://" not in file
        return str(folder / Path(file).expanduser()) if local else file

    for key, value in table.items():
        if key == "tasks" and isinstance(value, dict):
            for task in (task for task in value.values() if isinstance(task, dict)):
                for name in task.keys() & FILE_LISTS:
                    files = task[name] if isinstance(task[name], list) else [task[name]]
                    task[name] = list(map(anchored, files))
        elif isinstance(value, dict) and key != "models":
            _anchor_files(value, folder)


def _check(suite: Suite) -> None:
    """Refuse what is wrong whatever the options, naming its key."""
    for name, base in suite.variants.items():
        with blaming(f"variants.{name}"):
            check_name("variant", name)
            if name in MODELS or MODELS[require("model", base, MODELS)].yardstick:
                raise BadInput("a variant needs a new name, and a learned model")
    for key, methods in {"methods": suite.methods, **suite.compare}.items():
        with blaming(f"compare.{key}" if key in suite.compare else key):
            chosen("method", methods, METHODS)
    for key in ("compare", "sweep"):
        with blaming(key):
            for name in getattr(suite, key).keys() - ({"all"} if key == "sweep" else set()):
                require("model", name, suite.models_known)
    if len(counts := {len(trials) for trials in suite.sweep.values()}) > 1:
        raise BadInput(
            f"sweep: every model needs as many trials, not {min(counts)} to {max(counts)}"
        )
    if suite.parts and (suite.pretraining_tasks or suite.new_tasks or suite.orders):
        raise BadInput("parts: a suite with parts lists its tasks and orders in them")
    parts = {f"parts.{name}.": part for name, part in suite.parts.items()} or {"": suite}
    tasks = [task for part in parts.values() for task in part.pretraining_tasks + part.new_tasks]
    layers = dict(_all_layers(suite))
    own = [name for layer in layers.values() for name in layer.tasks]
    for prefix, part in parts.items():
        _check_part(part, prefix, [*DATASETS, *own], suite)
    for prefix, layer in layers.items():
        # Those of a profile that is not in use today are checked too.
        for table, schema in (("data", FileData), ("training", Training)):
            for key in getattr(layer, table).keys() - schema.model_fields.keys():
                known = [f"{prefix}{table}.{name}" for name in schema.model_fields]
                raise unknown("setting", f"{prefix}{table}.{key}", known)
        for name in layer.models:
            with blaming(f"{prefix}models.{name}"):
                require("model", name, suite.models_known)
        for name in layer.tasks:
            with blaming(f"{prefix}tasks.{name}"):
                check_name("task", require("task", name, tasks))
    with blaming("parts"):
        named_once("task", tasks)


def _check_part(part: Part, prefix: str, tasks: Collection[str], suite: Suite) -> None:
    with blaming(f"{prefix}pretraining_tasks"):
        chosen("task", part.pretraining_tasks, tasks)
    with blaming(f"{prefix}new_tasks"):
        chosen("task", part.pretraining_tasks + part.new_tasks, tasks)
    if any(sorted(order) != sorted(part.new_tasks) or not order for order in part.orders):
        raise BadInput(f"{prefix}orders: each order must list every new task once")
    if suite.sample_fractions and not part.new_tasks:
        raise BadInput(f"sample_fractions: they apply to {prefix}new_tasks, and there are none")


def _all_layers(suite: Suite) -> Iterator[tuple[str, Layer]]:
    for prefix, part in {"": suite, **{f"parts.{n}.": p for n, p in suite.parts.items()}}.items():
        yield prefix, part
        for key, layer in part.profiles.items():
            with blaming(f"{prefix}profiles"):
                chosen("profile", key, PROFILES)
            yield f"{prefix}profiles.{key}.", layer
