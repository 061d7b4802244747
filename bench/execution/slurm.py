"""Run a plan on a SLURM cluster. All is submitted at once, so the jobs need no coordinator."""

import math
import re
import shutil
import sys
import uuid
from collections.abc import Mapping
from functools import partial
from graphlib import TopologicalSorter

from bench.errors import BadInput, WorkFailed
from bench.execution.backlog import Backlog
from bench.execution.memory import memory_needs
from bench.execution.node import Assignment, describe_node
from bench.execution.progress import Progress
from bench.execution.slurm_queue import LONGEST_ARRAY, Queue
from bench.fingerprint import digest
from bench.plan.environment import check_choices
from bench.plan.plan import Environment
from bench.plugins import Additions
from bench.store.records import Record

# A job that meets its time limit is requeued, and goes on from its checkpoint.
DEFAULTS = {"time": "1:00:00"}
OURS = ("array", "dependency", "error", "job-name", "nodes", "ntasks", "output", "signal", "wrap")
LEAST_MEMORY = 2e9


class Cluster:
    """`options` are sbatch's long options, without their dashes."""

    def __init__(self, options: Mapping[str, object]) -> None:
        self.options: dict[str, object] = dict(DEFAULTS)
        for name, value in options.items():
            name = name.lstrip("-").replace("_", "-")
            if not re.fullmatch(r"[a-z][a-z-]*", name) or not str(value).isprintable():
                raise BadInput(f"--slurm takes an option of sbatch, as in partition=gpu: {name!r}")
            if name in OURS:
                raise BadInput(f"--slurm cannot set {name}, which each job gets from the run")
            self.options[name] = value
        if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
            raise BadInput("SLURM's sbatch is not on the PATH; the nearest executor is 'local'")

    def environment(self, device: str, precision: str) -> Environment:
        """Ask a node, since the machine that submits is seldom of the kind that computes."""
        check_choices(device, precision)
        if device == "cuda" and not any(name.startswith(("gres", "gpus")) for name in self.options):
            self.options["gres"] = "gpu:1"
        queue = Queue(uuid.uuid4().hex[:16], self.options | {"time": 5})
        answer = queue.folder / "environment.json"
        with queue.cancelled_on_error():
            (task,) = queue.submit(
                [partial(describe_node, device, precision, answer)], LEAST_MEMORY
            )
            print(f"Waiting for SLURM job {task} to describe a node", file=sys.stderr)
            queue.wait()
        if answer not in queue.folder.iterdir():
            raise WorkFailed(f"SLURM job {task} could not describe its node; see {queue.log(task)}")
        environment = Environment.model_validate_json(answer.read_bytes())
        shutil.rmtree(queue.folder)
        return environment

    def run(self, backlog: Backlog) -> None:
        plan, store = backlog.plan, backlog.store
        queue = Queue(digest(str(store.folder.resolve())), self.options)
        with queue.cancelled_on_error():
            if queue.tasks():
                print("Waiting for the jobs that an earlier command submitted", file=sys.stderr)
                queue.wait()
                backlog = Backlog(plan, store, copy=True)
            for key in backlog.jobs:
                store.forget_failure(key)
            tasks = _submit(backlog, queue)
            with Progress(backlog.jobs, workers=0) as progress:
                lost = _follow(backlog, queue, tasks, progress)
                for key in lost:
                    ending = f"SLURM ended it without a result; see {queue.log(tasks[key])}"
                    store.write(key, record := Record(status="failed", message=ending, workers=0))
                    progress.finish(backlog.jobs[key], record)
        if not lost:
            shutil.rmtree(queue.folder, ignore_errors=True)


def _submit(backlog: Backlog, queue: Queue) -> dict[str, str]:
    """Return each job's task. An array is one model's jobs at one depth of the graph, or data."""
    plan, jobs = backlog.plan, backlog.jobs
    memory = memory_needs(plan, jobs.values(), LEAST_MEMORY, math.inf)
    assignment = partial(Assignment, plan.origins[0], Additions.of(*plan.registered), backlog.store)
    tasks: dict[str, str] = {}
    graph = TopologicalSorter(backlog.needs)
    graph.prepare()
    while level := graph.get_ready():
        groups: dict[str, list[str]] = {}
        for key in level:
            groups.setdefault(repr(jobs[key].model) if key in jobs else "data", []).append(key)
        for group in groups.values():
            for keys in (group[n : n + LONGEST_ARRAY] for n in range(0, len(group), LONGEST_ARRAY)):
                needs = {need for key in keys for need in backlog.needs.get(key, ())}
                submitted = queue.submit(
                    [assignment(jobs.get(key) or backlog.data[key]) for key in keys],
                    LEAST_MEMORY + 2 * max(memory.get(key, 0) for key in keys),
                    sorted({tasks[need].partition("_")[0] for need in needs}),
                )
                tasks |= dict(zip(keys, submitted, strict=True))
        graph.done(*level)
    return tasks


def _follow(backlog: Backlog, queue: Queue, tasks: dict[str, str], progress: Progress) -> list[str]:
    """Report each job as it ends, and return those that left no record."""
    store, records, waiting = backlog.store, dict(backlog.finished), dict(backlog.jobs)
    for queued in queue.polls():
        # On a network file system, listing a folder is what shows another machine's new files.
        list(store.folder.glob("*"))
        for key in [key for key in waiting if tasks[key] not in queued]:
            record = store.read(key)
            if record and (not record.final or store.finished(key, records)):
                records[key] = record
                progress.finish(waiting.pop(key), record)
    return list(waiting)
