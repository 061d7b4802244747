"""Users' models and data sets: from a decorator, a plugin file or an installed package."""

import importlib.metadata
import pickle
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.errors import BadInput, check_name, describe
from bench.fingerprint import digest, module_fingerprint, source_fingerprint
from bench.object_fingerprint import object_fingerprint
from bench.registry import DATASETS, MODELS, Entry, ModelEntry

Files = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class Plugin:
    """A file as it was when it was read. Workers run this text, whatever is saved meanwhile."""

    path: Path
    source: str

    def run(self) -> None:
        module = ModuleType(f"bench_plugin_{digest(str(self.path))}")
        module.__file__ = str(self.path)
        sys.modules[module.__name__], _PLUGINS[module.__name__] = module, self
        # Like a script, a plugin may import the files beside it.
        if str(self.path.parent) not in sys.path:
            sys.path.append(str(self.path.parent))
        exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(module))


_PLUGINS: dict[str, Plugin] = {}


def register_model[Registered: Callable[..., Any]](
    name: str,
    *,
    dims: Sequence[int] = (1,),
    predicts_change: bool = False,
    any_resolution: bool = False,
    static: bool = False,
) -> Callable[[Registered], Registered]:
    """Make a `torch.nn.Module` class, built as `Model(problem, **settings)`, available as `name`.

    `dims` are the numbers of space dimensions that it handles. With `predicts_change` its output
    may be read as the scaled change since the last input frame, which is easier to learn.
    `any_resolution` declares that it also works on a grid finer than the one it was built for.
    `static` declares that every training call runs the same operations, as a CUDA graph needs.
    """
    _check_name("model", name, MODELS)
    if isinstance(dims, int) or not dims or not set(dims) <= {1, 2, 3}:
        raise BadInput(f"dims should list some of 1, 2 and 3, as in dims=(1, 2), not {dims!r}")

    def register(model: Registered) -> Registered:
        MODELS[name] = ModelEntry(
            model,
            _summary(model),
            dims=tuple(dims),
            predicts_change=predicts_change,
            any_resolution=any_resolution,
            static=static,
        )
        return model

    return register


def register_dataset[Registered: Callable[..., Any]](
    name: str,
) -> Callable[[Registered], Registered]:
    """Make a function that returns a `bench.Simulation` available as the task `name`."""
    _check_name("dataset", name, DATASETS)

    def register(simulation: Registered) -> Registered:
        DATASETS[name] = Entry(simulation, _summary(simulation))
        return simulation

    return register


def load_plugins(files: Files = ()) -> None:
    """Run the plugin files, and note what installed packages offer without importing it."""
    _find_installed()
    for file in [files] if isinstance(files, str | Path) else files:
        path = Path(file).expanduser().resolve()
        if path.suffix != ".py" or not path.is_file():
            raise BadInput(f"plugin {file} is not a Python file")
        before = [*MODELS.values(), *DATASETS.values()]
        try:
            Plugin(path, path.read_text(encoding="utf-8-sig")).run()
        except Exception as error:
            raise BadInput(f"plugin {file}: {describe(error)}") from error
        if before == [*MODELS.values(), *DATASETS.values()]:
            raise BadInput(f"plugin {file} registers nothing; add @bench.register_model(NAME)")


def code_fingerprint(entry: Entry) -> str:
    if entry.built_in:
        return module_fingerprint(entry.target.partition(":")[0])
    if plugin := _PLUGINS.get(entry.load().__module__):
        return source_fingerprint(plugin.source, plugin.path.parent)
    try:
        return object_fingerprint(entry.load())
    except (TypeError, pickle.PicklingError) as error:
        name = entry.load().__name__
        raise BadInput(f"{name} uses something that cannot be sent to a worker: {error}") from error


def data_fingerprint(name: str) -> str:
    """A user's equation names the solver only through `bench`, so that is hashed beside it."""
    return digest(code_fingerprint(DATASETS[name]), module_fingerprint("bench.datasets.simulation"))


@dataclass(frozen=True)
class Additions:
    """What a worker must add to its registries to know these models and data sets."""

    plugins: tuple[Plugin, ...]
    models: dict[str, ModelEntry]
    datasets: dict[str, Entry]

    @classmethod
    def of(cls, models: Iterable[str], datasets: Iterable[str]) -> "Additions":
        generated = [name for name in datasets if name in DATASETS]
        return cls(
            tuple(_PLUGINS.values()),
            {name: MODELS[name] for name in models if _must_travel(MODELS[name])},
            {name: DATASETS[name] for name in generated if _must_travel(DATASETS[name])},
        )

    def install(self) -> None:
        for plugin in self.plugins:
            plugin.run()
        MODELS.update(self.models)
        DATASETS.update(self.datasets)


def _must_travel(entry: Entry) -> bool:
    return not entry.built_in and entry.load().__module__ not in _PLUGINS


@cache
def _find_installed() -> None:
    """Importing an entry point later runs its decorator, which fills in what it declares."""
    points = importlib.metadata.entry_points()
    for point in points.select(group="operator_bench.models"):
        MODELS.setdefault(point.name, ModelEntry(point.value, f"From {point.module}"))
    for point in points.select(group="operator_bench.datasets"):
        DATASETS.setdefault(point.name, Entry(point.value, f"From {point.module}"))


def _check_name(kind: str, name: object, registry: dict[str, Any]) -> None:
    if not isinstance(name, str):
        raise BadInput(f'the decorator needs a name: @bench.register_{kind}("my_{kind}")')
    check_name(kind, name)
    if name in registry and registry[name].built_in:
        raise BadInput(f"{name!r} is a built-in {kind}; choose another name")


def _summary(target: Callable[..., Any]) -> str:
    return (target.__doc__ or target.__name__).strip().partition("\n")[0]
