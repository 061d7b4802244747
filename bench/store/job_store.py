"""A folder of jobs. A record is written last, and vouches for its weights with their checksum."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.store.files import cache_folder, write_bytes, write_text
from bench.store.records import Record


@dataclass(frozen=True)
class JobStore:
    folder: Path

    def weights(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"

    def checkpoint(self, key: str) -> Path:
        return self.folder / f"{key}.checkpoint"

    def read(self, key: str) -> Record | None:
        try:
            return Record.model_validate_json(self._record(key).read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def write(self, key: str, record: Record) -> None:
        write_text(self._record(key), record.model_dump_json())
        if record.final:
            self.checkpoint(key).unlink(missing_ok=True)

    def forget_failure(self, key: str) -> None:
        if (record := self.read(key)) and not record.final:
            self._record(key).unlink()

    def checksum(self, key: str) -> str:
        """Return that of the job's weights, or "" if it has none."""
        try:
            with self.weights(key).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
        except FileNotFoundError:
            return ""

    def damaged(self, key: str, record: Record | None) -> bool:
        return bool(record and record.checksum and record.checksum != self.checksum(key))

    def finished(self, key: str, earlier: Mapping[str, Record]) -> Record | None:
        """Return the job's record, unless it has to run again after the `earlier` jobs."""
        record = self.read(key)
        usable = record and record.final and record.follows(earlier)
        return record if usable and not self.damaged(key, record) else None

    def take(self, key: str, record: Record, source: "JobStore") -> None:
        if source.weights(key).exists():
            write_bytes(self.weights(key), source.weights(key).read_bytes())
        self.write(key, record)

    def _record(self, key: str) -> Path:
        return self.folder / f"{key}.json"


def shared_jobs() -> JobStore:
    return JobStore(cache_folder() / "jobs")
