"""Run the jobs that have not finished, each as soon as its parents have and a worker is free."""

from collections import Counter, defaultdict
from concurrent.futures import FIRST_COMPLETED, Future, wait
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from typing import Any

from loky import BrokenProcessPool

from bench.execution.attempt import attempt, solve
from bench.execution.backlog import Backlog
from bench.execution.progress import Progress
from bench.execution.resources import usable_gpus
from bench.execution.worker import KILLED, Worker, report_progress
from bench.store.records import Record

# A job whose process is killed goes on from its checkpoint, but not for ever.
ATTEMPTS = 2


class Executor:
    def __init__(self, backlog: Backlog, workers: int) -> None:
        self.backlog, self.workers = backlog, min(workers, len(backlog.jobs))
        self.gpus = usable_gpus(backlog.plan.environment)
        self.graph = TopologicalSorter(backlog.needs)
        self.slots: dict[int, Worker] = {}
        self.running: dict[Future[Any], tuple[str, int]] = {}
        self.attempts: Counter[str] = Counter()
        self.progress = Progress(backlog.jobs, self.workers)

    def run(self) -> None:
        self.graph.prepare()
        try:
            with self.progress:
                self._run_all()
        finally:
            for worker in self.slots.values():
                worker.close()

    def _run_all(self) -> None:
        ready: list[tuple[int, str]] = []
        rank = self._ranks()
        while self.graph.is_active():
            for key in self.graph.get_ready():
                heappush(ready, (rank[key], key))
            busy = {slot for _, slot in self.running.values()}
            for slot in [slot for slot in range(self.workers) if slot not in busy][: len(ready)]:
                self._start(heappop(ready)[1], slot)
            for future in wait(self.running, timeout=0.25, return_when=FIRST_COMPLETED).done:
                self._collect(future)
            steps = {key: self.slots[slot].steps_done() for key, slot in self.running.values()}
            self.progress.advance(steps)

    def _ranks(self) -> dict[str, int]:
        """The jobs with most steps still behind them go first, so that no core idles at the end."""
        behind: dict[str, int] = defaultdict(int)
        for key, job in reversed(self.backlog.jobs.items()):
            behind[key] += job.steps
            for need in self.backlog.needs[key]:
                behind[need] = max(behind[need], behind[key])
        order = sorted([*self.backlog.data, *self.backlog.jobs], key=lambda key: -behind[key])
        return {key: rank for rank, key in enumerate(order)}

    def _start(self, key: str, slot: int) -> None:
        if slot not in self.slots:
            gpu = self.gpus[slot % len(self.gpus)] if self.gpus else None
            self.slots[slot] = Worker(*self.backlog.plan.registered, gpu=gpu)
        worker = self.slots[slot]
        self.attempts[key] += 1
        if spec := self.backlog.data.get(key):
            self.running[worker.submit(solve, spec)] = key, slot
            self.progress.start_solving(spec)
        else:
            job, store = self.backlog.jobs[key], self.backlog.store
            future = worker.submit(attempt, job, store, self.workers, report_progress)
            self.running[future] = key, slot
            self.progress.start(job)

    def _collect(self, future: Future[Any]) -> None:
        key, slot = self.running.pop(future)
        job = self.backlog.jobs.get(key)
        try:
            record = future.result()
        except BrokenProcessPool:
            self.slots.pop(slot).close()
            if self.attempts[key] < ATTEMPTS:
                self.progress.restart(key, KILLED)
                return self._start(key, slot)
            advice = "repeat the command, with fewer --jobs, to go on from its checkpoint"
            record = Record(status="failed", message=f"{KILLED}; {advice}", workers=self.workers)
            if job:
                self.backlog.store.write(key, record)
        self.graph.done(key)
        if job:
            self.progress.finish(job, record)
        else:
            self.progress.stop(key)
