"""Jobs. Each holds all that decides its result, so its hash is its name and equal jobs run once."""

import math
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from bench.datasets.dataset import Split
from bench.fingerprint import digest
from bench.methods import Step
from bench.models.problem import Problem
from bench.settings import Data, Frozen, Recipe


class Keyed(Frozen):
    @cached_property
    def key(self) -> str:
        return digest(self.model_dump_json())


class DataSpec(Keyed):
    """One split of one data set."""

    name: str
    split: Split
    samples: int
    frames: int
    points: int
    seed: int
    code: str

    @classmethod
    def of(cls, name: str, split: Split, samples: int, data: Data, code: str) -> Self:
        return cls(
            name=name,
            split=split,
            samples=samples,
            frames=data.input_frames + data.output_frames,
            points=data.points,
            seed=data.seed,
            code=code,
        )


class Task(Frozen):
    name: str
    label: int
    problem: Problem
    """The shapes of one model call; a forecast may take several."""


class ModelSpec(Frozen):
    name: str
    architecture: dict[str, Any]
    predicts_change: bool
    code: str


class Lesson(Frozen):
    task: Task
    train: DataSpec
    validation: DataSpec
    homogeneous: bool
    """Whether a shifted sample is as valid as the original."""
    epochs: int


class Optimisation(Recipe):
    learning_rate: float
    halve_every: int | None
    """In epochs. None is a short warm-up and a linear decay to zero."""


class BaseJob(Keyed):
    model: ModelSpec
    parents: tuple[str, ...]
    """The jobs whose weights this one loads, earliest first."""
    device: Literal["cpu", "cuda"]
    environment: str
    """A hash of the hardware, the libraries and the code that runs jobs."""


class TrainJob(BaseJob):
    kind: Literal["train"] = "train"
    lessons: tuple[Lesson, ...]
    memory: tuple[Lesson, ...] = ()
    """Samples of earlier tasks: to replay, or on which to measure importances."""
    step: Step
    template: str | None = None
    """The task whose stored parts a new task's copies start from."""
    optimisation: Optimisation | None
    """None for a model that is fitted in closed form."""
    rank: int = 0
    """Of the low-rank changes to the core, if the step trains any."""
    ewc_strength: float = 0
    seed: int

    @property
    def data(self) -> list[DataSpec]:
        lessons = self.lessons + self.memory
        return [spec for lesson in lessons for spec in (lesson.train, lesson.validation)]

    def steps_per_epoch(self, lesson: Lesson) -> int:
        if self.optimisation is None:
            return 0
        return math.ceil(lesson.train.samples / self.optimisation.batch_size)

    @property
    def steps(self) -> int:
        return sum(lesson.epochs * self.steps_per_epoch(lesson) for lesson in self.lessons)


class Cell(Frozen):
    """One task's place in one row of the forgetting matrix."""

    task: Task
    owner: str
    """The task whose stored parts predict it: itself, once it has been learned."""
    rank: int
    needs: tuple[str, ...]
    """The parents without which it has no result."""
    data: tuple[DataSpec, ...]


class EvaluateJob(BaseJob):
    """Load all that has been stored up to a stage, and score every task."""

    kind: Literal["evaluate"] = "evaluate"
    cells: tuple[Cell, ...]

    @property
    def data(self) -> list[DataSpec]:
        return [spec for cell in self.cells for spec in cell.data]

    @property
    def steps(self) -> int:
        return 0


Job = Annotated[TrainJob | EvaluateJob, Field(discriminator="kind")]
