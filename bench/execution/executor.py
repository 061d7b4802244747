"""Run the jobs that have not finished, each as soon as its parents have and a worker is free."""

import traceback
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from typing import Any

from loky import BrokenProcessPool

from bench.errors import describe
from bench.execution.progress import Progress
from bench.execution.resources import missing_data
from bench.execution.worker import DIED, Worker, report_progress
from bench.plan.jobs import Job
from bench.plan.plan import Plan
from bench.settings import DataSpec
from bench.store.data_cache import cached
from bench.store.files import cache_folder
from bench.store.job_store import JobStore
from bench.store.records import Record


def shared_jobs() -> JobStore:
    return JobStore(cache_folder() / "jobs")


def unfinished(plan: Plan, store: JobStore) -> list[Job]:
    stores = store, shared_jobs()
    return [job for job in plan.jobs.values() if not any(s.finished(job) for s in stores)]


class Executor:
    def __init__(self, plan: Plan, store: JobStore, workers: int) -> None:
        self.registered, jobs = plan.registered, plan.jobs
        self.store, self.cache = store, shared_jobs()
        self.records: dict[str, Record] = {}
        for key, job in jobs.items():
            if record := store.finished(job) or store.take(job, self.cache):
                self.records[key] = record
        self.pending = {key: job for key, job in jobs.items() if key not in self.records}
        self.workers = min(workers, len(self.pending))
        # Solved as work of their own, data keep no second worker waiting.
        self.unsolved = {spec.key: spec for spec in missing_data(self.pending.values())}
        waiting = self.pending.keys() | self.unsolved.keys()
        self.needs = {
            key: {*job.parents, *(spec.key for spec in job.data)} & waiting
            for key, job in self.pending.items()
        }
        self.graph = TopologicalSorter(self.needs)
        self.idle: list[Worker] = []
        self.running: dict[Future[Any], tuple[str, Worker]] = {}

    def run(self) -> None:
        if not self.pending:
            return
        self.cache.folder.mkdir(parents=True, exist_ok=True)
        self.graph.prepare()
        try:
            with Progress(self.pending, self.workers) as self.progress:
                self._run_all()
        finally:
            for worker in [*self.idle, *(worker for _, worker in self.running.values())]:
                worker.close()

    def _run_all(self) -> None:
        ready: list[tuple[int, str]] = []
        rank = self._ranks()
        while self.graph.is_active():
            for key in self.graph.get_ready():
                heappush(ready, (rank[key], key))
            while ready and len(self.running) < self.workers:
                self._start(heappop(ready)[1])
            for future in wait(self.running, timeout=0.25, return_when=FIRST_COMPLETED).done:
                self._collect(future)
            self.progress.advance({key: w.steps_done() for key, w in self.running.values()})

    def _ranks(self) -> dict[str, int]:
        """The jobs with most steps still behind them go first, so that no core idles at the end."""
        behind: dict[str, int] = defaultdict(int)
        for key, job in reversed(self.pending.items()):
            behind[key] += job.steps
            for need in self.needs[key]:
                behind[need] = max(behind[need], behind[key])
        order = sorted([*self.unsolved, *self.pending], key=lambda key: -behind[key])
        return {key: rank for rank, key in enumerate(order)}

    def _start(self, key: str) -> None:
        if spec := self.unsolved.get(key):
            self._submit(key, _solve, spec)
            self.progress.start_solving(spec)
            return
        job = self.pending[key]
        broken = [self.records[key] for key in job.parents if self.records[key].status != "ok"]
        if broken and job.kind == "train":
            status = broken[0].status
            self._finish(job, Record(status=status, message=f"an earlier stage {status}"))
            return
        usable = [key for key in job.parents if self.records[key].status == "ok"]
        self._submit(job.key, _carry_out, job, self.store, usable, report_progress)
        self.progress.start(job)

    def _submit(self, key: str, function: Callable[..., Any], *arguments: Any) -> None:
        worker = self.idle.pop() if self.idle else Worker(*self.registered)
        self.running[worker.submit(function, *arguments)] = key, worker

    def _collect(self, future: Future[Any]) -> None:
        key, worker = self.running.pop(future)
        try:
            record = future.result()
            self.idle.append(worker)
        except BrokenProcessPool:
            worker.close()
            record = Record(status="failed", message=DIED)
        if key in self.unsolved:
            self.graph.done(key)
            self.progress.finish_solving(key)
            return
        job = self.pending[key]
        if record.status == "ok" and not all(self.records[key].final for key in job.parents):
            # Its scores are good, but those that it had to leave out may yet come.
            record = record.model_copy(update={"status": "failed", "message": "a training failed"})
        self._finish(job, record)

    def _finish(self, job: Job, record: Record) -> None:
        self.records[job.key] = record.model_copy(update={"workers": self.workers})
        self.store.write(job.key, self.records[job.key])
        self.cache.take(job, self.store)
        self.graph.done(job.key)
        self.progress.finish(job, record)


def _solve(spec: DataSpec) -> None:
    # The jobs that need these data will try again, and report what went wrong.
    with suppress(Exception):
        cached(spec)


def _carry_out(
    job: Job, store: JobStore, usable: list[str], report: Callable[[int], None]
) -> Record:
    from bench.training.jobs import carry_out

    try:
        return carry_out(job, store, usable, report)
    except Exception as error:
        return Record(status="failed", message=describe(error), traceback=traceback.format_exc())
