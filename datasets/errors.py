"""The one error for a request that cannot be met, whether a file or a setting is at fault."""

import shutil
from pathlib import Path


class BadInput(ValueError):
    """The request cannot be run. The message is one line that names the cause."""


def require_memory(needed: float, what: str, advice: str) -> None:
    import psutil

    if needed > (free := psutil.virtual_memory().available):
        raise BadInput(f"{what} needs {size(needed)} of memory and {size(free)} is free; {advice}")


def require_disk(needed: float, path: Path, what: str, advice: str) -> None:
    existing = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise BadInput(f"{what} needs {size(needed)} and {path} has {size(free)} free; {advice}")


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
