"""Suites and profiles as their TOML files give them, and `--set` in the same form."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from bench.choices import PROFILES, SUITES
from bench.errors import BadInput, require
from bench.settings import Frozen
from bench.validation import validate

Table = dict[str, Any]


class Layer(Frozen):
    """Some of a run's settings. A later layer overrides an earlier one, key by key."""

    data: Table = {}
    training: Table = {}
    models: dict[str, Table] = {}
    """Each model's constructor keywords, and under "training" its own changes to the recipe."""


class Suite(Layer):
    description: str = ""
    pretraining_tasks: Annotated[tuple[str, ...], Field(min_length=1)]
    new_tasks: tuple[str, ...] = ()
    compare: dict[str, tuple[str, ...]] = {}
    """The default comparison: each model with its methods."""
    methods: tuple[str, ...] = ("scratch",)
    """The methods of a model that `compare` does not name."""
    profiles: dict[str, Layer] = {}


def read_suite(name: str) -> Suite:
    """`name` is a built-in suite or the path of a TOML file."""
    path = Path(name) if name.lower().endswith(".toml") else SUITES[require("suite", name, SUITES)]
    try:
        suite = validate(Suite, tomllib.loads(path.expanduser().read_text(encoding="utf-8-sig")))
        for profile in suite.profiles:
            require("profile", profile, PROFILES)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise BadInput(f"{path}: {error}") from None
    return suite


def read_profile(name: str, dims: int) -> list[Layer]:
    """Return the layers of a profile, after those of the profile that it extends."""
    return _layers(PROFILES[require("profile", name, PROFILES)], dims)


def _layers(path: Path, dims: int) -> list[Layer]:
    table = tomllib.loads(path.read_text(encoding="utf-8"))
    base = _layers(path.with_stem(table["extends"]), dims) if "extends" in table else []
    return [*base, *(Layer(**table.get(key, {})) for key in ("all", f"{dims}d"))]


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
