"""Short hashes of settings and of code, from which jobs get their keys."""

import ast
import hashlib
import sysconfig
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
LIBRARY_FOLDERS = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))


def digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]


def module_fingerprint(module: str) -> str:
    """Hash one of our modules with all of ours that it imports, directly or not."""
    return source_fingerprint(f"import {module}")


def source_fingerprint(source: str, folder: Path | None = None, package: str = "") -> str:
    """Hash source code with what it imports from us and from `folder`, directly or not.

    `package` is where the source lives in that folder. Of an installed one, only it is followed.
    """
    sources: dict[str, str] = {}
    installed = str(folder).startswith(LIBRARY_FOLDERS)
    pending = list(imported_modules(source, package))
    while pending:
        name = pending.pop()
        top, *_ = parts = name.split(".")
        own = not installed or top == package.partition(".")[0]
        root = PACKAGE.parent if top == "bench" else folder if own else None
        if root is None or name in sources or name == "bench":
            continue
        base = root.joinpath(*parts)
        for path, home in ((base / "__init__.py", parts), (base.with_suffix(".py"), parts[:-1])):
            if path.is_file():
                sources[name] = path.read_text(encoding="utf-8-sig")
                pending.extend(imported_modules(sources[name], ".".join(home)))
    return digest(source, *(sources[name] for name in sorted(sources)))


def code_version() -> str:
    """Return the release with a hash of all source and settings files, as a run records it."""
    import importlib.metadata

    # The two folders are links in a checkout, and a recursive search does not follow links.
    folders = [PACKAGE, PACKAGE / "models", PACKAGE / "datasets"]
    paths = {path for folder in folders for path in folder.rglob("*.*")}
    wanted = sorted(path for path in paths if path.suffix in (".py", ".toml"))
    contents = digest(*(path.read_text(encoding="utf-8") for path in wanted))
    return f"{importlib.metadata.version('operator-bench')}+{contents}"


@cache
def imported_modules(source: str, package: str = "") -> tuple[str, ...]:
    """Return every name that the source imports and that could be a module."""
    names: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            anchor = package.rsplit(".", node.level - 1)[0] if node.level else ""
            if module := ".".join(filter(None, [anchor, node.module])):
                names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return tuple(names)
