"""Progress on stderr: live bars in a terminal, one line for each training elsewhere."""

import statistics
import time
from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from typing import Self

from rich import progress
from rich.console import Console

from bench.plan.jobs import Job
from bench.settings import DataSpec
from bench.store.records import Record


class Progress:
    def __init__(self, jobs: Mapping[str, Job], workers: int) -> None:
        self.jobs, self.workers = jobs, workers
        self.jobs_done = 0
        self.began = time.monotonic()
        self.running: dict[str, progress.TaskID] = {}
        # The time and step at which each was first seen, which for a resumed job is not step 0.
        self.first_seen: dict[str, tuple[float, int]] = {}
        # By model, since their steps differ most in cost.
        self.steps_left: Counter[str] = Counter()
        self.finished: dict[str, tuple[int, float]] = {}
        for job in jobs.values():
            self.steps_left[job.model.name] += job.steps
        self.console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
        self.bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[left]}"),
            console=self.console,
            transient=True,
            disable=not (self.console.is_terminal or self.console.is_jupyter),
        )
        self.overall = self.bars.add_task("all jobs", total=None, left="")
        self.left = ""

    def __enter__(self) -> Self:
        how = f"{self.workers} at a time" if self.workers else "on SLURM"
        self.console.print(f"Running {len(self.jobs)} jobs, {how}")
        self.bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.bars.stop()

    def start(self, job: Job) -> None:
        self.running[job.key] = self.bars.add_task(title(job), total=job.steps or None, left="")

    def start_solving(self, spec: DataSpec) -> None:
        what = f"solving {spec.name}, {spec.evaluation}"
        self.running[spec.key] = self.bars.add_task(what, total=None, left="")

    def stop(self, key: str) -> None:
        self.bars.remove_task(self.running.pop(key))
        self.first_seen.pop(key, None)

    def restart(self, key: str, reason: str) -> None:
        self.stop(key)
        what = title(self.jobs[key]) if key in self.jobs else "Solving data"
        self.console.print(f"{what}: {reason}; trying again")

    def advance(self, steps_done: Mapping[str, int]) -> None:
        """Estimate the time left from the pace that each model has shown so far."""
        now, spent, left = time.monotonic(), dict(self.finished), self.steps_left.copy()
        for key, steps in steps_done.items():
            start, first = self.first_seen.setdefault(key, (now, steps)) if steps else (now, 0)
            if steps > first:
                job = self.jobs[key]
                own_time = (now - start) * (job.steps - steps) / (steps - first)
                self.bars.update(self.running[key], completed=steps, left=_left(own_time))
                _add(spent, job.model.name, steps - first, now - start)
                left[job.model.name] -= steps
        if pace := {model: seconds / steps for model, (steps, seconds) in spent.items()}:
            typical = statistics.fmean(pace.values())
            seconds = sum(n * pace.get(model, typical) for model, n in left.items()) / self.workers
            self.left, elapsed = _left(seconds), now - self.began
            self.bars.update(
                self.overall, completed=elapsed, total=elapsed + seconds, left=self.left
            )

    def finish(self, job: Job, record: Record) -> None:
        self.jobs_done += 1
        self.steps_left[job.model.name] -= job.steps
        line = f"[{self.jobs_done}/{len(self.jobs)}] {title(job)}"
        if job.key in self.running:
            self.stop(job.key)
        if record.status != "ok":
            self.console.print(f"{line} {record.status}: {record.message}")
        elif job.steps:
            seconds, remark = record.curve[-1].seconds, record.message and f" ({record.message})"
            _add(self.finished, job.model.name, job.steps, seconds)
            error = min(check.rel_l2 for check in record.curve)
            line += f": validation {error:.2%} in {seconds:.0f} s{remark}. {self.left}"
            self.console.print(line.rstrip())


def _add(totals: dict[str, tuple[int, float]], model: str, steps: int, seconds: float) -> None:
    earlier_steps, earlier_seconds = totals.get(model, (0, 0))
    totals[model] = earlier_steps + steps, earlier_seconds + seconds


def _left(seconds: float) -> str:
    return f"{timedelta(seconds=round(seconds))} left"


def title(job: Job) -> str:
    if job.kind != "train":
        return f"{job.model.name}, {'evaluation' if job.kind == 'evaluate' else job.kind}"
    tasks = ", ".join(lesson.task.name for lesson in job.lessons)
    parts = "all weights" if "core" in job.step.trains else "+".join(job.step.trains)
    protection = f", with {job.step.protection}" if job.memory else ""
    return f"{job.model.name} on {tasks} ({parts}{protection})"
