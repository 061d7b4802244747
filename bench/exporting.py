"""Write a generated data set to a file of the user's."""

from pathlib import Path

from loky import cpu_count

from bench.datasets.collection import Collection
from bench.datasets.errors import require_disk, require_memory
from bench.errors import BadInput
from bench.execution.worker import Worker
from bench.resolving.tasks import generator_of
from bench.settings import REGENERATED, DataSpec
from bench.store.data_cache import generate
from bench.store.files import replacing

# A batch is held in float64, and twice while it is being put together.
BATCH_COPIES = 4


def export(spec: DataSpec, path: Path) -> None:
    if path.exists() and not _can_be_made_again(path):
        raise BadInput(f"{path}: exists, and is not a generated data file; choose another --out")
    advice, threads = "ask for fewer samples, frames or points", cpu_count(only_physical_cores=True)
    require_disk(spec.samples * spec.sample_bytes, path.parent, f"{path}: {spec.name}", advice)
    batch_bytes = BATCH_COPIES * generator_of(spec.name).batch * spec.sample_bytes
    require_memory(threads * batch_bytes, f"{path}: solving {spec.name}", advice)
    with replacing(path) as temporary, Worker([], [spec.name]) as worker:
        temporary.touch()
        worker.call(generate, spec, temporary.absolute(), threads)


def _can_be_made_again(path: Path) -> bool:
    try:
        return Collection.open([str(path)]).members[0].metadata.source.startswith(REGENERATED)
    except BadInput:
        return path.is_file() and not path.stat().st_size
