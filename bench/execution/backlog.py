"""What is left to do of a plan, and what each piece waits for."""

from bench.execution.attempt import finished_jobs
from bench.plan.plan import Plan
from bench.store.data_cache import data_path
from bench.store.job_store import JobStore


class Backlog:
    """With `copy`, jobs that have finished in the cache are copied into the store."""

    def __init__(self, plan: Plan, store: JobStore, *, copy: bool) -> None:
        self.plan, self.store = plan, store
        self.finished = finished_jobs(plan.jobs, store, copy=copy)
        self.jobs = {key: job for key, job in plan.jobs.items() if key not in self.finished}
        self.damaged = [
            job for key, job in self.jobs.items() if store.damaged(key, store.read(key))
        ]
        # Solved as work of their own, data keep no second worker waiting.
        specs = {spec.key: spec for job in self.jobs.values() for spec in job.data}
        self.data = {key: spec for key, spec in specs.items() if not data_path(spec).exists()}
        waiting = self.jobs.keys() | self.data.keys()
        self.needs = {
            key: {*job.parents, *(spec.key for spec in job.data)} & waiting
            for key, job in self.jobs.items()
        }
