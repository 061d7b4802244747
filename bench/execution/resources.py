"""What a plan needs of the machine, checked before any work."""

from collections.abc import Iterable

import psutil
from loky import cpu_count

from bench.datasets.dataset import FLOAT_BYTES
from bench.datasets.errors import require_disk
from bench.errors import BadInput
from bench.plan.jobs import Job
from bench.plan.plan import Plan
from bench.settings import DataSpec
from bench.store.data_cache import DISK_ADVICE, IN_MEMORY_BYTES, data_folder, data_path

INTERPRETER_BYTES = 400e6
# A training step holds at least this many copies of its batch.
BATCH_COPIES = 10


def missing_data(jobs: Iterable[Job]) -> list[DataSpec]:
    specs = {spec.key: spec for job in jobs for spec in job.data}
    return [spec for spec in specs.values() if not data_path(spec).exists()]


def data_bytes(specs: Iterable[DataSpec]) -> int:
    return sum(spec.samples * spec.sample_bytes for spec in specs)


def check_disk(jobs: Iterable[Job]) -> None:
    require_disk(data_bytes(missing_data(jobs)), data_folder(), "generating the data", DISK_ADVICE)


def choose_workers(plan: Plan, requested: int | None) -> int:
    """One worker for each core that fits in memory; one for a GPU, to keep its timings clean."""
    if requested is not None and not 1 <= requested <= 1024:
        nearest = min(max(requested, 1), 1024)
        raise BadInput(f"jobs = {requested}: should be from 1 to 1024; the nearest is {nearest}")
    memory = psutil.virtual_memory().total
    needed, model = max(
        ((_memory_bytes(job), job.model.name) for job in plan.jobs.values()), default=(1, "")
    )
    if needed > memory:
        raise BadInput(
            f"a job of {model} needs at least {needed / 1e9:.0f} GB and this machine has "
            f"{memory / 1e9:.0f} GB; use fewer points, a smaller batch or a smaller model"
        )
    cores = 1 if plan.environment.device == "cuda" else cpu_count(only_physical_cores=True)
    return requested or int(min(cores, memory // needed))


def _memory_bytes(job: Job) -> float:
    """The data with room to work on them, and the weights with their optimiser's state."""
    held = [min(data_bytes([spec]), IN_MEMORY_BYTES) for spec in job.data]
    batch = job.optimisation.batch_size if job.kind == "train" and job.optimisation else 1
    working = max(min(batch, spec.samples) * spec.sample_bytes for spec in job.data)
    data = sum(held) + 2 * max(held) if job.kind != "evaluate" else 2 * max(held)
    weights = FLOAT_BYTES * sum(job.model.parts.values())
    return INTERPRETER_BYTES + data + BATCH_COPIES * working + 8 * weights
