"""Run the jobs that have not finished, each as soon as its parents have and a worker is free."""

import traceback
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from graphlib import TopologicalSorter
from heapq import heappop, heappush

from loky import BrokenProcessPool

from bench.errors import describe
from bench.execution.progress import Progress
from bench.execution.worker import DIED, Worker, report_progress
from bench.plan.jobs import Job
from bench.plan.plan import Plan
from bench.store.files import cache_folder
from bench.store.job_store import JobStore
from bench.store.records import Record


def shared_jobs() -> JobStore:
    return JobStore(cache_folder() / "jobs")


class Executor:
    def __init__(self, plan: Plan, store: JobStore, workers: int) -> None:
        self.settings, jobs = plan.settings, plan.jobs
        self.store, self.cache = store, shared_jobs()
        self.records: dict[str, Record] = {}
        for key, job in jobs.items():
            if record := store.finished(job) or store.take(job, self.cache):
                self.records[key] = record
        self.pending = {key: job for key, job in jobs.items() if key not in self.records}
        self.workers = min(workers, len(self.pending))
        self.graph = TopologicalSorter(
            {key: set(job.parents) & self.pending.keys() for key, job in self.pending.items()}
        )
        self.idle: list[Worker] = []
        self.running: dict[Future[Record], tuple[Job, Worker]] = {}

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
                self._start(self.pending[heappop(ready)[1]])
            for future in wait(self.running, timeout=0.25, return_when=FIRST_COMPLETED).done:
                self._collect(future)
            self.progress.advance({job.key: w.steps_done() for job, w in self.running.values()})

    def _ranks(self) -> dict[str, int]:
        """The jobs with most steps still behind them go first, so that no core idles at the end."""
        behind: dict[str, int] = defaultdict(int)
        for key, job in reversed(self.pending.items()):
            behind[key] += job.steps
            for parent in job.parents:
                behind[parent] = max(behind[parent], behind[key])
        order = sorted(self.pending, key=lambda key: -behind[key])
        return {key: rank for rank, key in enumerate(order)}

    def _start(self, job: Job) -> None:
        broken = [self.records[key] for key in job.parents if self.records[key].status != "ok"]
        if broken and job.kind == "train":
            status = broken[0].status
            self._finish(job, Record(status=status, message=f"an earlier stage {status}"))
            return
        usable = [key for key in job.parents if self.records[key].status == "ok"]
        worker = self.idle.pop() if self.idle else Worker(self.settings.models, self.settings.tasks)
        self.running[worker.submit(_carry_out, job, self.store, usable, report_progress)] = (
            job,
            worker,
        )
        self.progress.start(job)

    def _collect(self, future: Future[Record]) -> None:
        job, worker = self.running.pop(future)
        try:
            record = future.result()
            self.idle.append(worker)
        except BrokenProcessPool:
            worker.close()
            record = Record(status="failed", message=DIED)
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


def _carry_out(
    job: Job, store: JobStore, usable: list[str], report: Callable[[int], None]
) -> Record:
    from bench.training.jobs import evaluate, train

    try:
        if job.kind == "train":
            return train(job, store, report)
        return evaluate(job, store, usable)
    except Exception as error:
        return Record(status="failed", message=describe(error), traceback=traceback.format_exc())
