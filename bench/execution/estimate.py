"""What a run would cost, from a few steps of each model timed on this machine."""

import math
import time
from dataclasses import dataclass, replace

from bench.datasets.dataset import FLOAT_BYTES
from bench.execution.backlog import Backlog
from bench.execution.worker import Worker
from bench.plan.jobs import Job, Task, TrainJob
from bench.resolving.tasks import generator_of
from bench.settings import DataSpec
from bench.timing import Timing, time_model

PROBE_SECONDS = 0.3
START_AND_REPORT_SECONDS = 15
# To open its data, build its model and save.
JOB_SECONDS = 0.05
PROBE_FRAMES = 4
SHORT_STEP_SECONDS = 0.2
LONG_STEP_SECONDS = 3
FORECASTS_PER_STEP = 3


@dataclass(frozen=True)
class Estimate:
    jobs_left: int
    seconds: float
    disk_bytes: float


def estimate(backlog: Backlog, workers: int) -> Estimate:
    plan, jobs = backlog.plan, list(backlog.jobs.values())
    if not jobs:
        return Estimate(0, 0, 0)
    data, needed = list(backlog.data.values()), {_kind(job) for job in jobs}
    examples = {_kind(job): job for job in plan.jobs.values() if job.kind == "train"}
    with Worker(*plan.registered) as worker:
        timings = {
            kind: worker.call(_probe, job) for kind, job in examples.items() if kind in needed
        }
        total = worker.call(_seconds_to_solve, data)

    ends: dict[str, float] = {}
    for job in jobs:
        work = _seconds(job, timings[_kind(job)]) if job.kind != "similarity" else 0
        seconds = JOB_SECONDS + work
        total += seconds
        ends[job.key] = seconds + max((ends.get(key, 0) for key in job.parents), default=0)
    # Weights are kept twice: in the run folder and in the cache.
    saved = sum(_parameters_saved(job) for job in jobs if job.kind == "train")
    return Estimate(
        jobs_left=len(jobs),
        seconds=START_AND_REPORT_SECONDS + max(total / workers, *ends.values()),
        disk_bytes=2 * FLOAT_BYTES * saved + sum(spec.bytes for spec in data),
    )


def _probe(job: TrainJob) -> Timing:
    """Time whole steps or, if that could take minutes, scale up from one sample. That errs high."""
    lesson = job.lessons[0].model_copy(
        update={"train": job.lessons[0].train.model_copy(update={"samples": 1})}
    )
    one = time_model(job.model_copy(update={"lessons": (lesson,), "optimisation": None}), 0)
    batch_size = job.optimisation.batch_size if job.optimisation else 0
    step = FORECASTS_PER_STEP * batch_size * one.inference_seconds
    if step < LONG_STEP_SECONDS:
        return time_model(job, PROBE_SECONDS, whole_cycles=step < SHORT_STEP_SECONDS)
    return replace(one, train_step_seconds=step)


def _first_task(job: Job) -> Task:
    assert job.kind != "similarity"
    return job.lessons[0].task if job.kind == "train" else job.cells[0].task


def _kind(job: Job) -> str:
    """Jobs of one kind take about as long for each step."""
    grid = "" if job.kind == "similarity" else _first_task(job).problem.grid
    return f"{job.model.name} {job.model.architecture} {grid}"


def _seconds(job: Job, timing: Timing) -> float:
    calls = math.ceil(_first_task(job).horizon / timing.frames_per_call)
    if job.kind != "train":
        batches = (
            sum(spec.bytes for spec in job.data) / job.data[0].sample_bytes / timing.batch_size
        )
        return batches * calls * timing.inference_seconds
    batches = 2 if job.step.protection == "replay" else 1
    return job.steps * calls * batches * (timing.train_step_seconds or 0)


def _parameters_saved(job: TrainJob) -> int:
    parts = job.model.parts.items()
    return sum(count for part, count in parts if part in job.step.trains or not job.parents)


def _seconds_to_solve(specs: list[DataSpec]) -> float:
    """Solve a few frames of one batch of each data set, and scale up."""
    seconds = 0.0
    for name in {spec.name for spec in specs if not spec.copied}:
        own, generator = [spec for spec in specs if spec.name == name], generator_of(name)
        frames, start = min(PROBE_FRAMES, own[0].frames), time.perf_counter()
        generator.generate(
            name, split="test", samples=1, frames=frames, points=own[0].points, seed=0
        )
        per_frame = (time.perf_counter() - start) / frames
        seconds += per_frame * sum(s.frames * math.ceil(s.samples / generator.batch) for s in own)
    return seconds
