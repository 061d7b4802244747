"""A plan: the rows of the comparison and the jobs behind them. `run.json` is a plan."""

from typing import Any, Literal

from bench.fingerprint import digest
from bench.methods import Part
from bench.plan.jobs import Job
from bench.settings import Frozen, Settings

FORMAT_VERSION = 1


class Row(Frozen):
    """One model with one method and seed."""

    model: str
    method: str
    seed: int
    not_applicable: str | None = None
    """Why this model and method cannot work together."""
    trainings: dict[str, str] = {}
    """For each task, the job that learned it."""
    evaluations: dict[int, str] = {}
    """For each stage, the job that scored it."""


class ModelFacts(Frozen):
    yardstick: bool
    takes_label: bool
    predicts_change: bool
    frames_per_call: int
    changed_settings: dict[str, Any]
    """Where the architecture differs from the model's defaults."""
    parts: dict[Part, int]
    """The number of parameters in each."""


class Environment(Frozen):
    device: Literal["cpu", "cuda"]
    hardware: str
    precision: str = "float32"
    threads_per_job: int = 1
    libraries: dict[str, str]


class Plan(Frozen):
    format_version: int = FORMAT_VERSION
    code_version: str
    environment: Environment
    settings: Settings
    models: dict[str, ModelFacts]
    rows: tuple[Row, ...]
    jobs: dict[str, Job]
    """By key, parents before their children."""

    @property
    def grid(self) -> tuple[int, ...]:
        first = next(job for job in self.jobs.values() if job.kind == "train")
        return first.lessons[0].task.problem.grid

    @property
    def identity(self) -> str:
        """Equal for two runs only if they give the same results under the same names."""
        return digest(self.model_dump_json(include={"settings", "rows"}))
