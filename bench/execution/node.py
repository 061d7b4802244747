"""What runs on a cluster's node."""

from dataclasses import dataclass
from pathlib import Path

from submitit.helpers import Checkpointable

from bench.execution.attempt import attempt, solve
from bench.execution.worker import prepare_process
from bench.fingerprint import code_version
from bench.plan.environment import describe_environment
from bench.plan.jobs import Job
from bench.plan.plan import Origin
from bench.plugins import Additions
from bench.settings import DataSpec
from bench.store.files import write_text
from bench.store.job_store import JobStore
from bench.store.records import Record
from bench.store.run_folder import first_difference


def describe_node(device: str, precision: str, answer: Path) -> None:
    write_text(answer, describe_environment(device, precision).model_dump_json())


@dataclass
class Assignment(Checkpointable):
    """A job, or a data set to solve. Requeued, it is simply called again."""

    origin: Origin
    additions: Additions
    store: JobStore
    work: Job | DataSpec

    def __call__(self) -> None:
        prepare_process(self.additions)
        if isinstance(self.work, DataSpec):
            if code_version() == self.origin.code_version:
                solve(self.work)
        elif obstacle := self._obstacle():
            self.store.write(self.work.key, Record(status="failed", message=obstacle, workers=0))
        else:
            attempt(self.work, self.store, 0, lambda steps: None)

    def _obstacle(self) -> str:
        """A job's key names its code and hardware, so with others it would store a false result."""
        planned = self.origin.environment
        if code_version() != self.origin.code_version:
            return "the code changed while it waited"
        here = describe_environment(
            "auto" if planned.device == "cuda" else "cpu", planned.precision
        )
        if found := first_difference(planned.model_dump(), here.model_dump()):
            return f"its node is unlike the run's first ({found}); add --slurm constraint=KIND"
        return ""
