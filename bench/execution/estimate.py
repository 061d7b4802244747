"""What a run would cost, from a few steps of each model timed on this machine."""

import math
import time
from dataclasses import dataclass

from bench.datasets.simulation import BATCH
from bench.execution.executor import shared_jobs
from bench.execution.resources import FLOAT_BYTES, data_bytes
from bench.execution.worker import Worker
from bench.plan.jobs import DataSpec, Job
from bench.plan.plan import Plan
from bench.store.data_cache import data_path, generate
from bench.store.run_folder import RunFolder
from bench.timing import Timing, time_model

PROBE_SECONDS = 0.3
START_AND_REPORT_SECONDS = 15


@dataclass(frozen=True)
class Estimate:
    jobs_left: int
    seconds: float
    disk_bytes: float


def estimate(plan: Plan, folder: RunFolder, workers: int) -> Estimate:
    stores = folder.jobs, shared_jobs()
    jobs = [job for job in plan.jobs.values() if not any(s.finished(job) for s in stores)]
    if not jobs:
        return Estimate(0, 0, 0)
    data = {spec for job in jobs for spec in job.data if not data_path(spec).exists()}
    examples = {job.model.name: job for job in plan.jobs.values() if job.kind == "train"}
    with Worker(plan.settings.models, plan.settings.tasks) as worker:
        timings = {
            model: worker.call(time_model, examples[model], PROBE_SECONDS)
            for model in {job.model.name for job in jobs}
        }
        solving = worker.call(_seconds_to_solve, data)

    total = solving
    ends: dict[str, float] = {}
    for job in jobs:
        seconds = _seconds(job, timings[job.model.name])
        total += seconds
        ends[job.key] = seconds + max((ends.get(key, 0) for key in job.parents), default=0)
    # Weights are kept twice: in the run folder and in the cache.
    weights = sum(2 * FLOAT_BYTES * _parameters_saved(job, plan) for job in jobs)
    return Estimate(
        jobs_left=len(jobs),
        seconds=START_AND_REPORT_SECONDS + max(total / workers, *ends.values()),
        disk_bytes=weights + sum(data_bytes(spec, plan) for spec in data),
    )


def _seconds(job: Job, timing: Timing) -> float:
    first = job.lessons[0].task if job.kind == "train" else job.cells[0].task
    calls = math.ceil((job.data[0].frames - first.problem.input_frames) / timing.frames_per_call)
    if job.kind == "evaluate":
        batches = sum(spec.samples for spec in job.data) / timing.batch_size
        return batches * calls * timing.inference_seconds
    return (
        job.steps
        * calls
        * (timing.train_step_seconds or 0)
        * (2 if job.step.protection == "replay" else 1)
    )


def _parameters_saved(job: Job, plan: Plan) -> int:
    if job.kind == "evaluate":
        return 0
    parts = plan.models[job.model.name].parts
    return sum(count for part, count in parts.items() if part in job.step.trains or not job.parents)


def _seconds_to_solve(specs: set[DataSpec]) -> float:
    """Solve a few frames of one batch of each data set, and scale up."""
    per_frame = {}
    for spec in {spec.name: spec for spec in specs}.values():
        start = time.perf_counter()
        generate(spec.model_copy(update={"samples": 1, "frames": 4}))
        per_frame[spec.name] = (time.perf_counter() - start) / 3
    return sum(per_frame[s.name] * s.frames * math.ceil(s.samples / BATCH) for s in specs)
