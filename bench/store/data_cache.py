"""Generated data, solved once and then read from the cache."""

from pathlib import Path

from filelock import FileLock

from bench.datasets.capacity import require_disk, require_memory
from bench.datasets.collection import Collection, View
from bench.datasets.dataset import Dataset, require_room_to_load
from bench.datasets.readers import own_format
from bench.errors import BadInput
from bench.resolving.tasks import generator_of
from bench.settings import DataSpec
from bench.store.files import cache_folder, replacing

# A larger set of samples stays on disk, and is read batch by batch.
IN_MEMORY_BYTES = 2**30
# A solver holds its batch in float64, and twice while it puts the frames together.
SOLVER_COPIES = 4
DISK_ADVICE = "use fewer samples or points, or set BENCH_CACHE to a folder with more room"


def data_folder() -> Path:
    return cache_folder() / "data"


def data_path(spec: DataSpec) -> Path:
    return data_folder() / f"{spec.code if spec.copied else spec.key}.h5"


def cached(spec: DataSpec) -> Collection:
    path = data_path(spec)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        try:
            return Collection.open([str(path)]).part(0, spec.samples)
        except BadInput:
            # Missing or damaged: either way it can be made again.
            path.unlink(missing_ok=True)
            if spec.copied:
                raise BadInput(
                    f"the cache lost its copy of {spec.name}; repeat the command"
                ) from None
            require_room(spec, path, DISK_ADVICE)
            with replacing(path, locked=True) as temporary:
                generate(spec, temporary)
            return Collection.open([str(path)])


def cached_dataset(spec: DataSpec) -> Dataset:
    # Refused before the solving, not after it.
    require_room_to_load(spec.name, spec.samples, spec.sample_bytes)
    return cached(spec).load(View(frames=range(spec.frames)))


def require_room(spec: DataSpec, path: Path, advice: str, threads: int = 1) -> None:
    require_disk(spec.bytes, path.parent, spec.name, advice)
    batch_bytes = SOLVER_COPIES * generator_of(spec.name).batch * spec.sample_bytes
    require_memory(threads * batch_bytes, f"solving {spec.name}", "ask for fewer frames or points")


def generate(spec: DataSpec, path: Path, threads: int = 1) -> None:
    generator, choice = (
        generator_of(spec.name),
        spec.model_dump(include={"split", "frames", "points", "seed"}),
    )
    blocks = generator.blocks(spec.name, samples=spec.samples, threads=threads, **choice)
    own_format.write(path, generator.describe(spec.name, **choice), blocks)
