"""A plan: the rows of the comparison and the jobs behind them. `run.json` is a plan."""

from typing import Literal

from bench.fingerprint import digest
from bench.methods import Part
from bench.plan.jobs import Job
from bench.settings import Frozen, Precision, Settings

FORMAT_VERSION = 3


class Row(Frozen):
    """One model with one method and seed."""

    model: str
    method: str
    seed: int
    trial: int = 0
    origin: int = 0
    """Which of the plan's origins it comes from."""
    not_applicable: str | None = None
    """Why this model and method cannot work together."""
    trainings: dict[str, str] = {}
    """For each task, the job that learned it."""
    evaluations: dict[int, str] = {}
    """For each stage, the job that scored it."""


class ModelFacts(Frozen):
    """A model that cannot run in the tasks' dimension keeps the defaults."""

    yardstick: bool = False
    takes_label: bool = False
    takes_examples: bool = False
    predicts_change: bool = False
    frames_per_call: int = 0
    parts: dict[Part, int] = {}
    """The number of parameters in each."""


class Environment(Frozen):
    device: Literal["cpu", "cuda"]
    hardware: str
    precision: Precision = "float32"
    """Of the model's calls in training. Weights, losses and all scoring stay in float32."""
    threads_per_job: int = 1
    libraries: dict[str, str]


class Experiment(Frozen):
    settings: Settings
    models: dict[str, ModelFacts]
    rows: tuple[Row, ...]
    similarity: str | None = None
    """The job that compares the tasks' data."""


class Origin(Frozen):
    """A command that was run, and where."""

    command: str
    code_version: str
    environment: Environment


class Plan(Frozen):
    format_version: int = FORMAT_VERSION
    name: str
    profile: str
    origins: tuple[Origin, ...]
    """Several only where runs were merged."""
    experiments: tuple[Experiment, ...]
    jobs: dict[str, Job]
    """By key, parents before their children."""

    @property
    def environment(self) -> Environment:
        return self.origins[0].environment

    @property
    def caveat(self) -> str:
        return "not a result" if self.profile == "smoke" else ""

    @property
    def registered(self) -> tuple[set[str], set[str]]:
        """The models and the tasks that a worker has to know."""
        settings = [experiment.settings for experiment in self.experiments]
        models = {model.base for each in settings for model in each.models.values()}
        return models, {task for each in settings for task in each.tasks}

    @property
    def identity(self) -> str:
        """Equal for two runs only if they give the same results under the same names."""
        return digest(self.model_dump_json(include={"experiments"}))
