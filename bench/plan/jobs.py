"""Jobs. Each holds all that decides its result, so its hash is its name and equal jobs run once."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from bench.methods import Part, Step
from bench.models.problem import Problem
from bench.settings import DataSpec, Frozen, Keyed, Precision, Recipe


class Task(Frozen):
    name: str
    label: int
    problem: Problem
    """The shapes of one model call; a forecast may take several."""
    horizon: int
    """The frames of a whole forecast."""
    channels: tuple[str, ...] = ("u",)
    volume: float = 1
    masked: bool = False

    @property
    def calls(self) -> int:
        return math.ceil(self.horizon / self.problem.output_frames)


class ModelSpec(Frozen):
    name: str
    architecture: dict[str, Any]
    predicts_change: bool
    code: str
    parts: dict[Part, int] = {}
    """The number of parameters in each."""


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
    precision: Precision = "float32"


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
        learned = [spec for lesson in self.lessons for spec in (lesson.train, lesson.validation)]
        return learned + [lesson.train for lesson in self.memory]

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
    illustrated: bool = False
    """Whether a sample's forecast and the gates are recorded, for figures."""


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


class SimilarityJob(BaseJob):
    """Compare pairs of data sets. Its "model" only names the code that does so."""

    kind: Literal["similarity"] = "similarity"
    pairs: tuple[tuple[DataSpec, DataSpec], ...]

    @property
    def data(self) -> list[DataSpec]:
        return [spec for pair in self.pairs for spec in pair]

    @property
    def steps(self) -> int:
        return 0


Job = Annotated[TrainJob | EvaluateJob | SimilarityJob, Field(discriminator="kind")]
