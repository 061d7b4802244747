"""How much memory a job needs."""

import math
from collections.abc import Collection
from contextlib import suppress

from bench.datasets.dataset import FLOAT_BYTES
from bench.errors import WorkFailed
from bench.execution.worker import Worker
from bench.plan.jobs import Job, TrainJob
from bench.plan.plan import Plan
from bench.store.data_cache import IN_MEMORY_BYTES
from bench.training.footprint import activation_bytes

INTERPRETER_BYTES = 400e6
# Gradients, the optimiser's state, the best weights so far, and a checkpoint on its way to disk.
WEIGHT_COPIES = 10
# A training step holds at least this many copies of its batch.
BATCH_COPIES = 10


def memory_needs(plan: Plan, jobs: Collection[Job], plenty: float, most: float) -> dict[str, float]:
    """Return the bytes of each job. Activations are measured only where they could matter.

    That is where a generous guess exceeds `plenty`, and the rest is still within `most`.
    """
    needs = {job.key: held_bytes(job) for job in jobs}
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


def held_bytes(job: Job) -> float:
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
