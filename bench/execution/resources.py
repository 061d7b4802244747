"""What a plan needs of the machine, checked before any work."""

import math

import psutil
from loky import cpu_count

from bench.errors import BadInput
from bench.plan.jobs import DataSpec, Job
from bench.plan.plan import Plan

FLOAT_BYTES = 4
INTERPRETER_BYTES = 400e6


def data_bytes(spec: DataSpec, plan: Plan) -> int:
    return FLOAT_BYTES * spec.samples * spec.frames * math.prod(plan.grid)


def choose_workers(plan: Plan, requested: int | None) -> int:
    """One worker for each core that fits in memory; one for a GPU, to keep its timings clean."""
    if requested is not None and not 1 <= requested <= 1024:
        nearest = min(max(requested, 1), 1024)
        raise BadInput(f"jobs = {requested}: should be from 1 to 1024; the nearest is {nearest}")
    memory = psutil.virtual_memory().total
    needed, model = max(
        ((_memory_bytes(job, plan), job.model.name) for job in plan.jobs.values()), default=(1, "")
    )
    if needed > memory:
        raise BadInput(
            f"a job of {model} needs at least {needed / 1e9:.0f} GB and this machine has "
            f"{memory / 1e9:.0f} GB; use fewer samples or points, or a smaller model"
        )
    cores = 1 if plan.environment.device == "cuda" else cpu_count(only_physical_cores=True)
    return requested or int(min(cores, memory // needed))


def _memory_bytes(job: Job, plan: Plan) -> float:
    """The data with room to work on them, and the weights with their optimiser's state."""
    data = sum(data_bytes(spec, plan) for spec in set(job.data))
    weights = FLOAT_BYTES * sum(plan.models[job.model.name].parts.values())
    return INTERPRETER_BYTES + 3 * data + 8 * weights
