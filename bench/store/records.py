"""What a job reports."""

from collections.abc import Mapping
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

Status = Literal["ok", "diverged", "failed", "n/a"]


class Measured(BaseModel):
    model_config = ConfigDict(
        frozen=True, ser_json_inf_nan="strings", ser_json_bytes="base64", val_json_bytes="base64"
    )


class Picture(Measured):
    """A 2D array at 256 levels: enough to draw it, and small enough to keep with the scores."""

    lowest: float
    highest: float
    rows: int
    levels: bytes

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        lowest, highest = float(values.min()), float(values.max())
        levels = np.rint(255 * (values - lowest) / (highest - lowest or 1)).astype(np.uint8)
        return cls(lowest=lowest, highest=highest, rows=len(values), levels=levels.tobytes())

    def values(self) -> np.ndarray:
        levels = np.frombuffer(self.levels, np.uint8).reshape(self.rows, -1)
        return self.lowest + (self.highest - self.lowest) / 255 * levels


class Score(Measured):
    task: str
    evaluation: str
    status: Status = "ok"
    metrics: dict[str, float] = {}
    frames: dict[str, list[float]] = {}
    """Metrics of each predicted frame."""
    message: str = ""
    pictures: dict[str, Picture] = {}
    """The truth, prediction and error of the first sample's first channel."""
    gates: list[list[float]] = []
    """The mean weight that each gate gives each expert."""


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
    """How many jobs could share the machine while this one ran; 0 on a cluster."""
    cuda_graphs: bool = False
    checksum: str = ""
    """Of the weights."""
    lineage: dict[str, str] = {}
    """Each parent's checksum at the time."""

    def follows(self, earlier: Mapping[str, "Record"]) -> bool:
        """A parent that is trained again may end elsewhere, as on a GPU, and void this result."""
        return all(
            key in earlier and earlier[key].checksum == checksum
            for key, checksum in self.lineage.items()
        )

    @property
    def final(self) -> bool:
        """A job that diverged would diverge again. One that failed is worth another try."""
        return self.status != "failed"
