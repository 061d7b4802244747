"""A run's folder: its plan, its jobs and its reports. One folder belongs to one run."""

import json
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bench.errors import BadInput
from bench.plan.jobs import Job
from bench.plan.plan import FORMAT_VERSION, Plan
from bench.store.files import remove_partial_files, write_bytes, write_text
from bench.store.job_store import JobStore
from bench.store.migration import from_version_1
from bench.store.records import Measured, Record


class Packed(Measured):
    jobs: dict[str, Job]
    records: dict[str, Record]


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.jobs = JobStore(self.path.absolute() / "jobs")
        self._plan_file, self._packed_file = self.path / "run.json", self.path / "jobs.json.xz"

    @classmethod
    def default_for(cls, plan: Plan) -> "RunFolder":
        name = f"{plan.name}-{plan.profile}-{plan.identity[:8]}"
        return cls(Path("results", "runs", name))

    def plan(self) -> Plan:
        if not self._plan_file.is_file():
            raise BadInput(f"{self.path} is not a run folder: it has no run.json")
        try:
            contents = json.loads(self._plan_file.read_bytes())
            if contents["format_version"] == 1:
                return Plan.model_validate(from_version_1(contents))
            # Version 3 only adds packing, and fields that have defaults.
            if contents["format_version"] in (2, FORMAT_VERSION):
                packed = {} if "jobs" in contents else {"jobs": self._packed.jobs}
                return Plan.model_validate(contents | packed)
        except BadInput:
            raise
        except (ValueError, KeyError, TypeError):
            raise BadInput(f"{self._plan_file} is damaged, or is not a run's") from None
        raise BadInput(f"{self.path} was written by a newer operator-bench; upgrade to open it")

    def records(self, plan: Plan) -> dict[str, Record]:
        packed = self._packed.records if self._packed_file.exists() else {}
        records = {key: r for key in plan.jobs if (r := self.jobs.read(key) or packed.get(key))}
        if missing := len(plan.jobs) - len(records):
            raise BadInput(
                f"{self.path} lacks the records of {missing} of its {len(plan.jobs)} jobs; "
                "repeat its command to finish it"
            )
        return records

    def pack(self, plan: Plan, records: dict[str, Record]) -> None:
        """Write a run without its weights, small enough for a repository."""
        with self.claimed_for(plan):
            if self.jobs.folder.exists():
                raise BadInput(f"{self.path} holds the run itself; pack it into another folder")
            contents = Packed(jobs=plan.jobs, records=records).model_dump_json()
            write_bytes(self._packed_file, lzma.compress(contents.encode()))
            current = plan.model_copy(update={"format_version": FORMAT_VERSION})
            write_text(self._plan_file, current.model_dump_json(exclude={"jobs"}))

    @cached_property
    def _packed(self) -> Packed:
        try:
            return Packed.model_validate_json(lzma.decompress(self._packed_file.read_bytes()))
        except (FileNotFoundError, lzma.LZMAError, ValueError):
            raise BadInput(f"{self._packed_file} is missing or damaged") from None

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
            # Not before: a cluster's jobs may outlive the command that submitted them.
            remove_partial_files(self.path)


def first_difference(there: Any, here: Any, place: str = "") -> str:
    """Name the first value in which two trees of settings differ, or return ""."""
    if isinstance(there, dict) and isinstance(here, dict):
        found = (
            first_difference(there.get(key, "absent"), here.get(key, "absent"), f"{place}{key}.")
            for key in there | here
        )
        return next(filter(None, found), "")
    there, here = ("present" if isinstance(value, dict) else value for value in (there, here))
    return "" if there == here else f"{place[:-1]} is {there} there, {here} here"


def _difference(present: Plan, wanted: Plan) -> str:
    def outline(plan: Plan) -> dict[str, Any]:
        settings = [experiment.settings for experiment in plan.experiments]
        return {"experiments": [each.title for each in settings]} | {
            "" if len(settings) == 1 else each.title: each.model_dump(exclude={"data"})
            | {"data": {task: data.outline() for task, data in each.data.items()}}
            for each in settings
        }

    there, here = (outline(plan) | plan.environment.model_dump() for plan in (present, wanted))
    return first_difference(there, here).lstrip(".") or "the code has changed since"
