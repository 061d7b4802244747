"""What one model is given to learn and to predict, described as the parts of its jobs."""

from collections.abc import Sequence
from dataclasses import replace

from bench.architecture import Anatomy, examine
from bench.methods import Parts, part_of
from bench.plan.jobs import Lesson, ModelSpec, Optimisation, Task
from bench.plan.plan import ModelFacts
from bench.plugins import code_fingerprint
from bench.registry import MODELS
from bench.settings import ModelSettings, Precision, Recipe, Settings


class Curriculum:
    """An experiment's settings as they apply to one model."""

    def __init__(self, settings: Settings, model: ModelSettings) -> None:
        self.settings, self.training, self.entry = settings, model.training, MODELS[model.base]
        first = settings.data[settings.tasks[0]].problem
        # What the model's class reveals decides the shapes, which decide its parameter counts.
        outline = examine(model.base, replace(first, output_frames=1), model.architecture)
        labels = len(settings.tasks) if outline.takes_label else 1
        self.tasks: dict[str, Task] = {}
        self.anatomies: dict[str, Anatomy] = {}
        for index, (name, data) in enumerate(settings.data.items()):
            frames = horizon = data.problem.output_frames
            if outline.trained_by_gradient:
                frames = min(horizon, self.training.frames_per_call)
            problem = replace(data.problem, output_frames=frames, tasks=labels)
            self.anatomies[name] = examine(model.base, problem, model.architecture)
            self.tasks[name] = Task(
                name=name,
                label=index % labels,
                problem=problem,
                horizon=horizon,
                channels=data.channels,
                volume=data.volume,
                masked=data.masked,
            )
        self.anatomy = self.anatomies[settings.tasks[0]]
        self.model = ModelSpec(
            name=model.base,
            architecture=model.architecture,
            predicts_change=(
                self.entry.predicts_change and self.training.predict_change and not first.steady
            ),
            code=code_fingerprint(self.entry),
            parts=self.anatomy.parameters,
        )

    def facts(self) -> ModelFacts:
        return ModelFacts(
            yardstick=bool(self.entry.yardstick),
            takes_label=self.anatomy.takes_label,
            predicts_change=self.model.predicts_change,
            frames_per_call=max(task.problem.output_frames for task in self.tasks.values()),
            takes_examples=self.anatomy.takes_examples,
            parts=self.anatomy.parameters,
        )

    def alike(self, tasks: Sequence[str]) -> bool:
        """Whether one and the same network can serve them."""
        return len({self.tasks[task].problem for task in tasks}) == 1

    def share_all_but(self, own: Parts, tasks: Sequence[str]) -> bool:
        shapes = [self.anatomies[task].shapes.items() for task in tasks]
        shared = [{item for item in items if part_of(item[0]) not in own} for items in shapes]
        return all(each == shared[0] for each in shared)

    def lesson(self, task: str, *, at_most: int | None = None) -> Lesson:
        training, data = self.training, self.settings.data[task]
        asked = training.new_task_epochs if task in self.settings.new_tasks else training.epochs
        samples = min(data.train.samples, at_most or data.train.samples)
        return Lesson(
            task=self.tasks[task],
            train=data.train.model_copy(update={"samples": samples}),
            validation=data.held_out[0],
            homogeneous=data.homogeneous,
            epochs=data.epochs(asked, training.batch_size)
            if self.anatomy.trained_by_gradient
            else 1,
        )

    def optimisation(
        self, precision: Precision, *, tasks: int, adapting: bool
    ) -> Optimisation | None:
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
            precision=precision,
            halve_every=halve_every if training.schedule == "halving" else None,
        )
