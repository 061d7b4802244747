"""Carry out trainings in this process, and break them off every few steps."""

import random

import numpy as np
import torch

from bench.execution.attempt import attempt
from bench.store.job_store import JobStore
from tests.helpers import plan_of

TASKS = "nagumo_1d,burgers_1d,heat_1d"


class Interrupted(BaseException):
    pass


def stopping_after(count):
    seen = []

    def report(step):
        seen.append(step)
        if len(seen) > count:
            raise Interrupted

    return report


def carry_out(jobs, folder, monkeypatch, *, steps_at_a_time=10**9):
    store, records = JobStore(folder), []
    monkeypatch.setattr("bench.execution.attempt.shared_jobs", lambda: JobStore(folder / "cache"))
    while len(records) < len(jobs):
        try:
            records.append(attempt(jobs[len(records)], store, 1, stopping_after(steps_at_a_time)))
        except Interrupted:
            torch.seed(), np.random.seed(), random.seed()
    assert [record.traceback for record in records if record.status != "ok"] == []
    return records


def trainings(settings=None, **request):
    jobs = plan_of(settings, **{"tasks": TASKS} | request).jobs.values()
    return [job for job in jobs if job.steps]
