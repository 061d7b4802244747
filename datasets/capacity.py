"""The memory and disk that this process may use, and refusals to go beyond them."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.datasets.errors import BadInput

OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


def free_memory() -> int:
    """A container or a batch job sees the whole machine's memory, but is killed at its limit."""
    import psutil

    return min(psutil.virtual_memory().available, *_group_limits(), 2**62)


def require_memory(needed: float, what: str, advice: str) -> None:
    if needed > (free := free_memory()):
        raise BadInput(f"{what} needs {size(needed)} of memory and {size(free)} is free; {advice}")


def require_disk(needed: float, path: Path, what: str, advice: str) -> None:
    existing = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise BadInput(f"{what} needs {size(needed)} and {path} has {size(free)} free; {advice}")


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"


def _group_limits() -> Iterator[int]:
    """Yield the limit of each control group that holds this process, of either version."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, own = line.split(":", 2)
        name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller)
        group = Path(own.lstrip("/"))
        for folder in (group, *group.parents) if name else ():
            file = GROUPS / controller / folder / str(name)
            if file.exists() and (limit := file.read_text().strip()).isdigit():
                yield int(limit)
