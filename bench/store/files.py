"""Where the cache is, and writes that leave either the whole file or none."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    chosen = os.environ.get("BENCH_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("operator-bench")


@contextmanager
def replacing(path: Path, *, locked: bool = False) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds.

    A writer that holds a lock always gets the same one, and so clears up after one that was killed.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.stem if locked else uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield temporary
        # Or a power cut could leave the new name with contents that never reached the disk.
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_bytes(path: Path, contents: bytes | memoryview) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(contents)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def remove_partial_files(folder: Path) -> None:
    """Clear up after writers that were killed. The caller must hold the folder's lock."""
    for path in folder.rglob(".*.partial*"):
        path.unlink(missing_ok=True)
