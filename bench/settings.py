"""The settings of a run, with their ranges. The values come from profiles and suites."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from bench.fingerprint import digest
from bench.models.problem import Problem

Frames = Annotated[int, Field(ge=1, le=1000)]
Samples = Annotated[int, Field(ge=1, le=1_000_000)]
Epochs = Annotated[int, Field(ge=1, le=100_000)]
Rate = Annotated[float, Field(gt=0, le=1e6)]
Positive = Annotated[int, Field(ge=1)]

Precision = Literal["float32", "bfloat16"]

REGENERATED = "regenerated"


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Keyed(Frozen):
    @cached_property
    def key(self) -> str:
        return digest(self.model_dump_json())


class Data(Frozen):
    points: Annotated[int, Field(ge=8, le=8192)]
    input_frames: Frames
    output_frames: Frames
    rollout_frames: Frames | None = None
    """The frames predicted in the evaluation "rollout"; twice the usual if not given."""
    samples: Samples
    new_task_samples: Samples
    validation_samples: Samples
    test_samples: Samples
    seed: Annotated[int, Field(ge=0)]


class FileData(Data):
    """For data from files, what the profile says is a limit, and the file decides the rest."""

    stride: Positive | None = None
    time_stride: Positive | None = None
    first_frame: Annotated[int, Field(ge=0)] = 0
    windows: Samples = 1
    homogeneous: bool | None = None


class DataSpec(Keyed):
    """One set of samples."""

    name: str
    split: str
    evaluation: str
    samples: int
    frames: int
    points: int = 0
    seed: int = 0
    code: str
    """A hash of the solver; or, if the samples were copied from files, of the samples."""
    copied: bool = False
    sample_bytes: int

    @property
    def bytes(self) -> int:
        return self.samples * self.sample_bytes


class TaskData(Frozen):
    """A task's samples, whatever their source."""

    source: str = REGENERATED
    problem: Problem
    """The shapes of a whole forecast."""
    channels: tuple[str, ...] = ("u",)
    volume: float = 1
    masked: bool = False
    homogeneous: bool
    """Whether a shifted sample is as valid as the original."""
    train: DataSpec
    held_out: tuple[DataSpec, ...]
    """For validation, the test, and any further evaluations."""
    usual_samples: int = 0
    """If there are fewer training samples, they get as many steps as this many would."""
    remarks: tuple[str, ...] = ()

    @property
    def usual(self) -> int:
        return max(self.usual_samples, self.train.samples)

    def outline(self) -> dict[str, Any]:
        """Return what tells these data from others, short of the solver's code."""
        sets = {
            spec.evaluation: spec.model_dump(include={"samples", "frames", "seed"})
            | ({"contents": spec.code} if spec.copied else {})
            for spec in (self.train, *self.held_out)
        }
        origin = "files" if self.train.copied else REGENERATED
        return {"source": origin, **vars(self.problem), **sets}

    def epochs(self, asked: int, batch_size: int) -> int:
        usual, own = (math.ceil(n / batch_size) for n in (self.usual, self.train.samples))
        return round(asked * usual / own)


class Recipe(Frozen):
    """What every training of a model has in common."""

    optimizer: Literal["soap", "adam", "adamw"]
    weight_decay: Annotated[float, Field(ge=0, le=1)]
    batch_size: Samples
    frames_per_call: Frames
    predict_change: bool
    loss: Literal["trajectory", "frames", "mse"]
    random_shifts: bool
    validation_checks: Epochs


class Training(Recipe):
    """The recipe, and what depends on the stage."""

    epochs: Epochs
    new_task_epochs: Epochs
    learning_rate: Rate
    adaptation_learning_rate: Rate
    schedule: Literal["linear", "halving"]
    halve_every_joint: Epochs
    halve_every_single: Epochs
    halve_every_adaptation: Epochs
    replay_samples: Samples
    lora_rank: Annotated[int, Field(ge=1, le=1024)]
    ewc_samples: Samples
    ewc_strength: Annotated[float, Field(ge=0)]


class ModelSettings(Frozen):
    base: str
    """The registered model: this one, or the one of which it is a variant."""
    architecture: dict[str, Any]
    """The keywords of the model's constructor that differ from their defaults."""
    defaults: dict[str, bool | int | float | str] = {}
    """Its defaults, as far as they are plain values."""
    training: Training
    methods: tuple[str, ...]
    trial: dict[str, Any] = {}
    """What a sweep has changed."""


class Settings(Frozen):
    """One experiment, with every default filled in. A run has one or several."""

    suite: str
    part: str = ""
    variation: str = ""
    """How this repeats the part's main experiment: in another order, or with fewer samples."""
    profile: str
    pretraining_tasks: tuple[str, ...]
    new_tasks: tuple[str, ...]
    seeds: Annotated[int, Field(ge=1, le=1000)]
    data: dict[str, TaskData]
    """By task, in the order of their labels."""
    models: dict[str, ModelSettings]
    sweep: dict[str, tuple[ModelSettings, ...]] = {}
    similarity: bool = False
    forgetting: bool = True

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.pretraining_tasks + self.new_tasks

    @property
    def dims(self) -> int:
        return self.data[self.tasks[0]].problem.dims

    @property
    def title(self) -> str:
        return ", ".join(filter(None, (self.suite, self.part, self.variation.replace("_", " "))))

    def trials(self, model: str) -> tuple[ModelSettings, ...]:
        return self.sweep.get(model) or (self.models[model],)

    def stage_learned(self, task: str) -> int:
        return self.new_tasks.index(task) + 1 if task in self.new_tasks else 0
