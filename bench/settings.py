"""The settings of a run, with their ranges. The values come from profiles and suites."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Frames = Annotated[int, Field(ge=1, le=1000)]
Samples = Annotated[int, Field(ge=1, le=1_000_000)]
Epochs = Annotated[int, Field(ge=1, le=100_000)]
Rate = Annotated[float, Field(gt=0, le=1e6)]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Data(Frozen):
    points: Annotated[int, Field(ge=8, le=8192)]
    input_frames: Frames
    output_frames: Frames
    samples: Samples
    new_task_samples: Samples
    validation_samples: Samples
    test_samples: Samples
    seed: Annotated[int, Field(ge=0)]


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
    architecture: dict[str, Any]
    """The keywords of the model's constructor that differ from their defaults."""
    training: Training
    methods: tuple[str, ...]


class Settings(Frozen):
    """A request, with every default filled in."""

    suite: str
    profile: str
    pretraining_tasks: tuple[str, ...]
    new_tasks: tuple[str, ...]
    dims: int
    seeds: Annotated[int, Field(ge=1, le=1000)]
    data: Data
    models: dict[str, ModelSettings]

    @property
    def tasks(self) -> tuple[str, ...]:
        return self.pretraining_tasks + self.new_tasks

    @property
    def caveat(self) -> str:
        return "not a result" if self.profile == "smoke" else ""

    def stage_learned(self, task: str) -> int:
        return self.new_tasks.index(task) + 1 if task in self.new_tasks else 0

    def samples_of(self, task: str) -> int:
        return self.data.new_task_samples if task in self.new_tasks else self.data.samples
