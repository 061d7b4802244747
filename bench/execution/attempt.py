"""One attempt at a job, from its parents' records to its own. The same on any machine."""

import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from bench.errors import DISK_FULL, describe, out_of_room
from bench.plan.jobs import Job
from bench.settings import DataSpec
from bench.store.data_cache import cached
from bench.store.job_store import JobStore, shared_jobs
from bench.store.records import Record


def finished_jobs(keys: Iterable[str], store: JobStore, *, copy: bool) -> dict[str, Record]:
    """Return the records of those that need not run. Parents come first among the keys.

    Any that only the cache has count too, and are copied into the store with `copy`.
    """
    records: dict[str, Record] = {}
    cache = shared_jobs()
    for key in keys:
        if record := store.finished(key, records):
            records[key] = record
        elif record := cache.finished(key, records):
            records[key] = record
            if copy:
                store.take(key, record, cache)
    return records


def attempt(job: Job, store: JobStore, workers: int, report: Callable[[int], None]) -> Record:
    """Carry out the job, unless that has happened meanwhile, and keep its record."""
    parents = finished_jobs([*job.parents, job.key], store, copy=True)
    if job.key in parents:
        return parents[job.key]
    lineage = {key: parent.checksum for key, parent in parents.items()}
    record = _outcome(job, store, parents, report)
    checksum = store.checksum(job.key) if job.kind == "train" and record.status == "ok" else ""
    record = record.model_copy(
        update={"workers": workers, "lineage": lineage, "checksum": checksum}
    )
    store.write(job.key, record)
    if record.final:
        # The cache only saves work, so a run goes on without it.
        with suppress(OSError):
            shared_jobs().take(job.key, record, store)
    return record


def solve(spec: DataSpec) -> None:
    # The jobs that need these data will try again, and report what went wrong.
    with suppress(Exception):
        cached(spec)


def _outcome(
    job: Job, store: JobStore, parents: Mapping[str, Record], report: Callable[[int], None]
) -> Record:
    from bench.training.jobs import carry_out

    usable = [key for key, parent in parents.items() if parent.status == "ok"]
    lost = len(parents) < len(job.parents)
    if job.kind == "train" and len(usable) < len(job.parents):
        status = "failed" if lost else "diverged"
        return Record.model_validate({"status": status, "message": f"an earlier stage {status}"})
    try:
        record = carry_out(job, store, usable, report)
    except Exception as error:
        message = DISK_FULL if out_of_room(error) else describe(error)
        return Record(status="failed", message=message, traceback=traceback.format_exc())
    # An evaluation's scores are good, but those that it had to leave out may yet come.
    return record.model_copy(
        update={"status": "failed", "message": "a training failed"} if lost else {}
    )
