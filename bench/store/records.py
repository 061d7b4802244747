"""What a job reports."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Status = Literal["ok", "diverged", "failed"]


class Measured(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Score(Measured):
    task: str
    evaluation: str
    status: Status = "ok"
    metrics: dict[str, float] = {}
    frames: dict[str, list[float]] = {}
    """Metrics of each predicted frame."""


class Check(Measured):
    """One point of a training curve."""

    step: int
    seconds: float
    rel_l2: float


class Record(Measured):
    status: Status = "ok"
    message: str = ""
    traceback: str = ""
    scores: tuple[Score, ...] = ()
    curve: tuple[Check, ...] = ()
    workers: int = 1
    """How many jobs could share the machine while this one ran."""

    @property
    def final(self) -> bool:
        """A job that diverged would diverge again. One that failed is worth another try."""
        return self.status != "failed"
