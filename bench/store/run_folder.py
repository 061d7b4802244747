"""A run's folder: its plan, its jobs and its reports. One folder belongs to one run."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bench.errors import BadInput
from bench.plan.plan import FORMAT_VERSION, Plan
from bench.store.files import write_text
from bench.store.job_store import JobStore
from bench.store.records import Record


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.jobs = JobStore(self.path.absolute() / "jobs")
        self._plan_file = self.path / "run.json"

    @classmethod
    def default_for(cls, plan: Plan) -> "RunFolder":
        name = f"{plan.settings.suite}-{plan.settings.profile}-{plan.identity[:8]}"
        return cls(Path("results", "runs", name))

    def plan(self) -> Plan:
        if not self._plan_file.is_file():
            raise BadInput(f"{self.path} is not a run folder: it has no run.json")
        try:
            contents = json.loads(self._plan_file.read_bytes())
            if contents["format_version"] <= FORMAT_VERSION:
                return Plan.model_validate(contents)
        except (ValueError, KeyError, TypeError):
            raise BadInput(f"{self._plan_file} is damaged, or is not a run's") from None
        raise BadInput(f"{self.path} was written by a newer operator-bench; upgrade to open it")

    def records(self, plan: Plan) -> dict[str, Record]:
        records = {key: record for key in plan.jobs if (record := self.jobs.read(key))}
        if missing := len(plan.jobs) - len(records):
            raise BadInput(
                f"{self.path} lacks the records of {missing} of its {len(plan.jobs)} jobs; "
                "repeat its command to finish it"
            )
        return records

    def check_free_for(self, plan: Plan) -> None:
        if self._plan_file.exists():
            if (present := self.plan()).identity != plan.identity:
                raise BadInput(
                    f"{self.path} holds another run ({_difference(present, plan)}); choose another "
                    "--out, and the jobs that they share will be reused"
                )
        elif self.path.is_file():
            raise BadInput(f"{self.path} is a file, not a folder")
        elif any(not entry.name.startswith(".") for entry in self.path.glob("*")):
            raise BadInput(
                f"{self.path} is not empty and is not a run folder; choose another --out"
            )

    @contextmanager
    def claimed_for(self, plan: Plan) -> Iterator[None]:
        self.check_free_for(plan)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise BadInput(f"another command is running in {self.path}") from None
        with lock:
            # Another command may have come and gone since the first look.
            self.check_free_for(plan)
            if not self._plan_file.exists():
                write_text(self._plan_file, plan.model_dump_json(indent=1))
            yield


def _difference(present: Plan, wanted: Plan) -> str:
    for section in ("settings", "environment"):
        there, here = (dict(_leaves(plan.model_dump()[section])) for plan in (present, wanted))
        for name in there | here:
            if there.get(name) != here.get(name):
                return (
                    f"{name} is {there.get(name, 'absent')} there, {here.get(name, 'absent')} here"
                )
    return "the code has changed since"


def _leaves(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
