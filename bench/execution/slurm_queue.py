"""SLURM's queue: submitting through submitit, watching and cancelling."""

import io
import math
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import submitit

from bench.errors import BadInput
from bench.execution.worker import variables
from bench.store.files import cache_folder

MOST_REQUEUES = 100
# SLURM's default limit is 1,001.
LONGEST_ARRAY = 1000
SLOWEST_POLL_SECONDS = 10


class Queue:
    """The SLURM jobs that have one name. Their scripts and logs are in the cache."""

    def __init__(self, name: str, options: Mapping[str, object]) -> None:
        self.name, self.options = f"bench-{name}", options
        self.folder = cache_folder() / "slurm" / name

    def submit(
        self, calls: Sequence[Callable[[], Any]], memory: float, after: Sequence[str] = ()
    ) -> list[str]:
        """Return the tasks of a new array, which starts once the arrays `after` have ended."""
        own_memory = any(name.startswith("mem") for name in self.options)
        executor = submitit.SlurmExecutor(self.folder, max_num_timeout=MOST_REQUEUES)
        executor.update_parameters(
            job_name=self.name,
            mem=None if own_memory else f"{math.ceil(memory / 2**20)}M",
            dependency=":".join(["afterany", *after]) if after else None,
            array_parallelism=LONGEST_ARRAY,
            signal_delay_s=30,
            stderr_to_stdout=True,
            wckey=None,
            setup=[f"export {name}={shlex.quote(value)}" for name, value in variables().items()],
            additional_parameters={"requeue": True, **self.options},
        )
        try:
            # submitit repeats sbatch's complaint there.
            with redirect_stderr(io.StringIO()):
                return [task.job_id for task in executor.submit_array(calls)]
        except submitit.core.utils.FailedJobError as error:
            reason = " ".join(str(error).replace("sbatch: error:", "").split())
            raise BadInput(f"sbatch refused the jobs: {reason}") from None

    def tasks(self) -> set[str]:
        """Return those that wait or run. A controller that does not answer is asked again."""
        command = ["squeue", "--me", "--noheader", "--array", "--format=%i", f"--name={self.name}"]
        while (listing := subprocess.run(command, capture_output=True, text=True)).returncode:
            print(f"{listing.stderr.strip()}; asking again", file=sys.stderr)
            time.sleep(SLOWEST_POLL_SECONDS)
        return set(listing.stdout.split())

    def polls(self) -> Iterator[set[str]]:
        """Yield the tasks, less and less often, until there are none."""
        start = time.monotonic()
        while tasks := self.tasks():
            yield tasks
            time.sleep(min(SLOWEST_POLL_SECONDS, 0.5 + (time.monotonic() - start) / 30))
        yield tasks

    def wait(self) -> None:
        for _ in self.polls():
            pass

    def log(self, task: str) -> Path:
        return self.folder / f"{task}_0_log.out"

    @contextmanager
    def cancelled_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            # Those that wait go first, or they would start. submitit's tasks ignore SIGTERM.
            for how in (["--state=PENDING"], ["--full", "--signal=KILL"], []):
                subprocess.run(
                    ["scancel", "--me", f"--name={self.name}", *how], capture_output=True
                )
            raise
