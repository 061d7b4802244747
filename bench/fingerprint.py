"""Short hashes of settings and of source code, from which jobs get their keys."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]


@cache
def module_fingerprint(module: str) -> str:
    """Hash one of our modules with all of ours that it imports, directly or not."""
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        path = PACKAGE.parent.joinpath(*name.split(".")).with_suffix(".py")
        if name not in sources and path.is_file():
            sources[name] = path.read_text(encoding="utf-8")
            pending.extend(imported_modules(sources[name]))
    return digest(*(sources[name] for name in sorted(sources)))


def package_fingerprint() -> str:
    """Hash all source and settings files: the code version that a run records."""
    # The two folders are links in a checkout, and a recursive search does not follow links.
    folders = [PACKAGE, PACKAGE / "models", PACKAGE / "datasets"]
    paths = {path for folder in folders for path in folder.rglob("*.*")}
    wanted = sorted(path for path in paths if path.suffix in (".py", ".toml"))
    return digest(*(path.read_text(encoding="utf-8") for path in wanted))


def imported_modules(source: str) -> Iterator[str]:
    """Yield every name under `bench` that the source imports and that could be a module."""
    for node in ast.walk(ast.parse(source)):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        yield from (name for name in names if name.startswith("bench."))
