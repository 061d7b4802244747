"""Write a generated data set to a file of the user's."""

from pathlib import Path

from loky import cpu_count

from bench.datasets.collection import Collection
from bench.errors import BadInput
from bench.execution.worker import Worker
from bench.settings import REGENERATED, DataSpec
from bench.store.data_cache import generate, require_room
from bench.store.files import replacing


def export(spec: DataSpec, path: Path) -> None:
    if path.exists() and not _can_be_made_again(path):
        raise BadInput(f"{path}: exists, and is not a generated data file; choose another --out")
    threads = cpu_count(only_physical_cores=True)
    require_room(spec, path, "ask for fewer samples, frames or points", threads)
    with replacing(path) as temporary, Worker([], [spec.name]) as worker:
        temporary.touch()
        worker.call(generate, spec, temporary.absolute(), threads)


def _can_be_made_again(path: Path) -> bool:
    try:
        return Collection.open([str(path)]).members[0].metadata.source.startswith(REGENERATED)
    except BadInput:
        return path.is_file() and not path.stat().st_size
