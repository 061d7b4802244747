"""What a run needs of the machine, checked before any work."""

import math
import os
from collections.abc import Collection
from contextlib import suppress

import torch
from loky import cpu_count

from bench.datasets.capacity import free_memory, require_disk, size
from bench.datasets.dataset import FLOAT_BYTES
from bench.errors import BadInput, WorkFailed
from bench.execution.backlog import Backlog
from bench.execution.worker import Worker
from bench.plan.jobs import Job, TrainJob
from bench.plan.plan import Environment, Plan
from bench.store.data_cache import DISK_ADVICE, IN_MEMORY_BYTES, data_folder
from bench.training.footprint import activation_bytes

INTERPRETER_BYTES = 400e6
# Gradients, the optimiser's state, the best weights so far, and a checkpoint on its way to disk.
WEIGHT_COPIES = 10
# A training step holds at least this many copies of its batch.
BATCH_COPIES = 10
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
    on_host = max(1, int(memory / max(map(_held_bytes, jobs))))
    return min(workers, fitting, on_host)


def memory_needs(plan: Plan, jobs: Collection[Job], plenty: float, most: float) -> dict[str, float]:
    """Return the bytes of each job. Activations are measured only where they could matter.

    That is where a generous guess exceeds `plenty`, and the rest is still within `most`.
    """
    needs = {job.key: _held_bytes(job) for job in jobs}
    doubtful: dict[str, list[TrainJob]] = {}
    for job in jobs:
        if job.kind == "train" and job.optimisation:
            held, batch_size = needs[job.key], job.optimisation.batch_size
            if held <= most and held + batch_size * _generous_guess(job) > plenty:
                doubtful.setdefault(_shape(job), []).append(job)
    if doubtful:
        with Worker(*plan.registered) as worker:
            for alike in doubtful.values():
                # A model that cannot run will say so in its own job.
                with suppress(WorkFailed):
                    measured = worker.call(activation_bytes, alike[0])
                    needs |= {job.key: needs[job.key] + measured for job in alike}
    return needs


def _held_bytes(job: Job) -> float:
    """The data with room to work on them, and the weights with their optimiser's state."""
    data, learns = job.data, job.kind == "train" and job.optimisation
    held = [min(spec.bytes, IN_MEMORY_BYTES) for spec in data]
    batch = learns.batch_size if learns else 1
    working = max(min(batch, spec.samples) * spec.sample_bytes for spec in data)
    samples = 2 * max(held) + sum(held) * (job.kind != "evaluate")
    weights = FLOAT_BYTES * sum(job.model.parts.values()) * (WEIGHT_COPIES if learns else 2)
    return INTERPRETER_BYTES + samples + BATCH_COPIES * working + weights


def _generous_guess(job: TrainJob) -> float:
    """For each point of a sample: a hundred times the width, and attention to all the others."""
    tasks, width = [each.task for each in job.lessons], math.sqrt(sum(job.model.parts.values()))
    points = max(math.prod(task.problem.grid) for task in tasks)
    calls = max(task.calls for task in tasks)
    return FLOAT_BYTES * calls * points * (100 * width + 10 * points)


def _shape(job: TrainJob) -> str:
    tasks = {(each.task.problem, each.task.horizon) for each in job.lessons}
    return repr([job.model, tasks, job.optimisation and job.optimisation.batch_size, job.step])
