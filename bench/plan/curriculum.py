"""What one model is given to learn and to predict, described as the parts of its jobs."""

from bench.architecture import examine
from bench.datasets.dataset import Split
from bench.models.problem import Problem
from bench.plan.jobs import DataSpec, Lesson, ModelSpec, Optimisation, Task
from bench.plan.plan import ModelFacts
from bench.plugins import code_fingerprint, data_fingerprint
from bench.registry import DATASETS, MODELS
from bench.settings import Recipe, Settings


class Curriculum:
    """A run's settings as they apply to one model."""

    def __init__(self, settings: Settings, model: str) -> None:
        self.settings = settings
        self.training = settings.models[model].training
        self.data_code = {task: data_fingerprint(task) for task in settings.tasks}
        self.model = ModelSpec(
            name=model,
            architecture=settings.models[model].architecture,
            predicts_change=MODELS[model].predicts_change and self.training.predict_change,
            code=code_fingerprint(MODELS[model]),
        )
        # What the model's class reveals decides the shapes, which decide its parameter counts.
        outline = examine(model, self._problem(frames=1, labels=1), self.model.architecture)
        frames = settings.data.output_frames
        if outline.trained_by_gradient:
            frames = min(frames, self.training.frames_per_call)
        labels = len(settings.tasks) if outline.takes_label else 1
        self.problem = self._problem(frames, labels)
        self.tasks = {
            name: Task(name=name, label=index % labels, problem=self.problem)
            for index, name in enumerate(settings.tasks)
        }
        self.anatomy = examine(model, self.problem, self.model.architecture)

    def facts(self) -> ModelFacts:
        return ModelFacts(
            yardstick=MODELS[self.model.name].yardstick,
            takes_label=self.anatomy.takes_label,
            predicts_change=self.model.predicts_change,
            frames_per_call=self.problem.output_frames,
            takes_examples=self.anatomy.takes_examples,
            parts=self.anatomy.parameters,
        )

    def held_out(self, task: str) -> tuple[DataSpec, DataSpec]:
        data = self.settings.data
        validation = self._data(task, "validation", data.validation_samples)
        return validation, self._data(task, "test", data.test_samples)

    def lesson(self, task: str, *, at_most: int | None = None) -> Lesson:
        training = self.training
        new = task in self.settings.new_tasks
        samples = self.settings.samples_of(task)
        epochs = training.new_task_epochs if new else training.epochs
        return Lesson(
            task=self.tasks[task],
            train=self._data(task, "train", min(samples, at_most or samples)),
            validation=self.held_out(task)[0],
            homogeneous=DATASETS[task].load()().equation.homogeneous,
            epochs=epochs if self.anatomy.trained_by_gradient else 1,
        )

    def optimisation(self, *, tasks: int, adapting: bool) -> Optimisation | None:
        if not self.anatomy.trained_by_gradient:
            return None
        training = self.training
        if adapting:
            rate, halve_every = training.adaptation_learning_rate, training.halve_every_adaptation
        else:
            rate = training.learning_rate
            halve_every = training.halve_every_joint if tasks > 1 else training.halve_every_single
        return Optimisation(
            **training.model_dump(include=set(Recipe.model_fields)),
            learning_rate=rate,
            halve_every=halve_every if training.schedule == "halving" else None,
        )

    def _data(self, task: str, split: Split, samples: int) -> DataSpec:
        return DataSpec.of(task, split, samples, self.settings.data, self.data_code[task])

    def _problem(self, frames: int, labels: int) -> Problem:
        return Problem(
            grid=(self.settings.data.points,) * self.settings.dims,
            input_frames=self.settings.data.input_frames,
            output_frames=frames,
            tasks=labels,
        )
