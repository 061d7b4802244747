"""A folder of finished jobs. The record is written last, so it vouches for the weights."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from bench.plan.jobs import Job
from bench.store.files import replacing, write_text
from bench.store.records import Record


@dataclass(frozen=True)
class JobStore:
    folder: Path

    def weights(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"

    def read(self, key: str) -> Record | None:
        try:
            return Record.model_validate_json((self.folder / f"{key}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def write(self, key: str, record: Record) -> None:
        write_text(self.folder / f"{key}.json", record.model_dump_json())

    def finished(self, job: Job) -> Record | None:
        """Return the job's record if there is no reason to run it again."""
        record = self.read(job.key)
        if record is None or not record.final:
            return None
        has_weights = job.kind == "train" and record.status == "ok"
        return None if has_weights and not self.weights(job.key).exists() else record

    def take(self, job: Job, source: "JobStore") -> Record | None:
        """Copy the job from `source` if it has finished there."""
        record = source.finished(job)
        if record:
            if source.weights(job.key).exists():
                with replacing(self.weights(job.key)) as path:
                    shutil.copyfile(source.weights(job.key), path)
            self.write(job.key, record)
        return record
