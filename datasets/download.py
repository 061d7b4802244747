"""Fetch one of PDEBench's files by name."""

import csv
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from bench.datasets.capacity import require_disk
from bench.datasets.errors import BadInput
from bench.datasets.readers.access import opened, shown, version_of

CHUNK_BYTES = 2**20


class Published(NamedTuple):
    number: str
    md5: str


def published_files() -> dict[str, Published]:
    """Return the names, numbers and checksums of version 8 of doi:10.18419/darus-2986."""
    with Path(__file__).with_name("pdebench_files.csv").open(newline="") as table:
        return {row["name"]: Published(row["id"], row["md5"]) for row in csv.DictReader(table)}


def is_published_version(path: Path, file: Published) -> bool:
    with path.open("rb") as contents:
        return hashlib.file_digest(contents, _md5).hexdigest() == file.md5


def download(
    file: Published, target: IO[bytes], archive: str, report: Callable[[int, int | None], None]
) -> None:
    """`report` is told the bytes so far, and in all."""
    address, checksum = f"{archive.rstrip('/')}/{file.number}", _md5()
    size = version_of(address)["size"]
    require_disk(size or 0, Path(target.name).parent, "the download", "choose another --out")
    with opened(address, whole=True) as source:
        while chunk := source.read(CHUNK_BYTES):
            target.write(chunk)
            checksum.update(chunk)
            report(target.tell(), size)
    if checksum.hexdigest() != file.md5:
        raise BadInput(
            f"{shown(address)}: the {target.tell():,} bytes received have the MD5 "
            f"{checksum.hexdigest()}, not {file.md5}; nothing was kept"
        )


def _md5() -> "hashlib._Hash":
    return hashlib.md5(usedforsecurity=False)
