"""What a run needs of the machine, checked before any work."""

import math
import os
from collections.abc import Collection

import torch
from loky import cpu_count

from bench.datasets.capacity import free_memory, require_disk, size
from bench.errors import BadInput
from bench.execution.backlog import Backlog
from bench.execution.memory import held_bytes, memory_needs
from bench.plan.jobs import Job
from bench.plan.plan import Environment, Plan
from bench.store.data_cache import DISK_ADVICE, data_folder

# Jobs run side by side only with this much room for what the estimate misses.
HEADROOM = 1.5
ADVICE = "use fewer points, a smaller batch or a smaller model"


def check_disk(backlog: Backlog) -> None:
    needed = sum(spec.bytes for spec in backlog.data.values())
    require_disk(needed, data_folder(), "generating the data", DISK_ADVICE)


def check_jobs_option(requested: int | None) -> None:
    if requested is not None and not 1 <= requested <= 1024:
        nearest = min(max(requested, 1), 1024)
        raise BadInput(f"jobs = {requested}: should be from 1 to 1024; the nearest is {nearest}")


def usable_gpus(environment: Environment) -> list[str]:
    """Return those of the run's kind, as CUDA_VISIBLE_DEVICES names them. Others differ in pace."""
    if environment.device != "cuda":
        return []
    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else list(map(str, range(count)))
    return [names[n] for n in range(count) if torch.cuda.get_device_name(n) == environment.hardware]


def choose_workers(plan: Plan, jobs: Collection[Job], requested: int | None) -> int:
    """One for each GPU, or each core that this process may use, as far as memory allows."""
    gpus, memory = len(usable_gpus(plan.environment)), free_memory()
    workers = requested or gpus or int(cpu_count(only_physical_cores=True))
    room = torch.cuda.get_device_properties(0).total_memory if gpus else memory
    sharing = math.ceil(workers / (gpus or 1))
    needs = memory_needs(plan, jobs, room / sharing / HEADROOM, room)
    if not needs:
        return workers
    job = max(jobs, key=lambda job: needs[job.key])
    if needs[job.key] > room:
        has = f"the GPU has {size(room)}" if gpus else f"{size(room)} is free"
        raise BadInput(
            f"a job of {job.model.name} needs at least {size(needs[job.key])} of memory and {has}; "
            f"{ADVICE}"
        )
    fitting = (gpus or 1) * max(1, int(room / needs[job.key] / HEADROOM))
    on_host = max(1, int(memory / max(map(held_bytes, jobs))))
    return min(workers, fitting, on_host)
