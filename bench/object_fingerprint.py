"""The hash of a user's class or function: of its file or, in a notebook or script, of its code."""

import hashlib
import io
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from bench.fingerprint import LIBRARY_FOLDERS, source_fingerprint

# Python's own members of a class. They hold caches, and the line on which it was typed.
BOOKKEEPING = ("_abc_impl", "__annotate_func__")


def object_fingerprint(target: Any) -> str:
    if _importable(target):
        return _file_fingerprint(sys.modules[target.__module__])
    contents = io.BytesIO()
    _CodePickler(contents).dump(target)
    return hashlib.sha256(contents.getvalue()).hexdigest()[:16]


class _CodePickler(pickle.Pickler):
    """Writes what code does and what it refers to, but not where it was typed. Never read back."""

    def reducer_override(self, value: Any) -> Any:
        if value is list or (essence := _essence(value)) is None:
            return NotImplemented
        # As the items of a list, the essence may refer back to the value.
        return list, (), None, iter(essence)


def _essence(value: Any) -> list[Any] | None:
    if isinstance(value, ModuleType):
        return [value.__name__, _module_version(value)]
    if isinstance(value, CodeType):
        constants = [sorted(map(repr, c)) if type(c) is frozenset else c for c in value.co_consts]
        return [value.co_code, value.co_names, constants]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if hasattr(type(value), "tolist"):
        return [value.tolist()]
    if not isinstance(value, type | FunctionType):
        return None
    if _importable(value):
        return [value.__qualname__, sys.modules.get(value.__module__)]
    if isinstance(value, type):
        members = vars(value).items()
        own = [item for item in members if callable(item[1]) or not item[0].startswith("__")]
        return [value.__bases__, [item for item in own if item[0] not in BOOKKEEPING]]
    used = [value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__]
    cells = [cell.cell_contents for cell in value.__closure__ or ()]
    return [value.__code__, value.__defaults__, value.__kwdefaults__, used, cells]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _importable(value: type | FunctionType) -> bool:
    return value.__module__ != "__main__" and "<locals>" not in value.__qualname__


def _module_version(module: ModuleType) -> str:
    file = getattr(module, "__file__", None) or ""
    if file.endswith(".py") and not file.startswith(LIBRARY_FOLDERS) and module.__name__ != "bench":
        return _file_fingerprint(module)
    return str(getattr(sys.modules[module.__name__.partition(".")[0]], "__version__", ""))


def _file_fingerprint(module: ModuleType) -> str:
    path, package = Path(str(module.__file__)), module.__package__ or ""
    folder = path.parents[len(package.split(".")) if package else 0]
    return source_fingerprint(path.read_text(encoding="utf-8-sig"), folder, package)
