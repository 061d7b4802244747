"""The one training loop. It knows neither which model nor which method it serves."""

import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import cycle

import torch

from bench.metrics import Trajectories
from bench.plan.jobs import Lesson, Optimisation, TrainJob
from bench.settings import DataSpec
from bench.store.records import Check
from bench.training.batches import endless_batches, interleave
from bench.training.consolidation import Consolidation
from bench.training.descent import Descent, clock
from bench.training.predictor import Predictor
from bench.training.samples import Samples
from bench.training.scoring import validation_error
from bench.training.seeds import derive_seed
from bench.training.weights import Learner, Tensors

# Predicting zero scores 1. A model that ends ten times worse has blown up, finite or not.
BLOWN_UP = 10


class Diverged(Exception):
    pass


@dataclass
class Outcome:
    weights: Tensors
    seconds: float
    step_seconds: float = 0
    curve: list[Check] = field(default_factory=list)


class Trainer:
    def __init__(
        self,
        job: TrainJob,
        settings: Optimisation,
        learner: Learner,
        data: dict[DataSpec, Samples],
    ) -> None:
        self.job, self.settings, self.learner, self.data = job, settings, learner, data
        self.descent = Descent(learner.trainable(), settings)
        self.epochs = max(lesson.epochs for lesson in job.lessons)
        self.batches = {lesson.task.name: self._batches(lesson) for lesson in job.lessons}
        self.replayed = cycle([self._batches(lesson) for lesson in job.memory])
        self.consolidation = None
        if job.step.protection == "importance":
            samples = {lesson.task.name: data[lesson.train] for lesson in job.memory}
            self.consolidation = Consolidation(learner, samples, job.ewc_strength)
        self.order = interleave(
            {
                lesson.task.name: lesson.epochs * job.steps_per_epoch(lesson)
                for lesson in job.lessons
            }
        )

    def train(self, report: Callable[[int], None]) -> Outcome:
        """Return the weights that did best on validation data."""
        steps, checks = len(self.order), self.settings.validation_checks
        best, outcome, step_seconds = math.inf, Outcome({}, 0), []
        self.learner.set_training(True)
        # Lazy set-up in the libraries is not part of an epoch's time.
        self.descent.backward([next(self._batches(self.job.lessons[0]))])
        for epoch in range(1, self.epochs + 1):
            span = range(steps * (epoch - 1) // self.epochs, steps * epoch // self.epochs)
            start = clock(self.job.device)
            losses = [self._step(step, report) for step in span]
            seconds = clock(self.job.device) - start
            if not torch.stack(losses).isfinite().all():
                raise Diverged(f"the loss was not finite in epoch {epoch}")
            outcome.seconds += seconds
            step_seconds.append(seconds / len(span))
            if epoch * checks // self.epochs > (epoch - 1) * checks // self.epochs:
                error = self._validation_error()
                outcome.curve.append(Check(step=span.stop, seconds=outcome.seconds, rel_l2=error))
                if error < best:
                    best, outcome.weights = error, self.learner.changes()
        if best > BLOWN_UP:
            raise Diverged(f"the validation error was never below {best:.3g}")
        if self.consolidation:
            outcome.weights |= self.consolidation.to_store()
        outcome.step_seconds = statistics.median(step_seconds)
        return outcome

    def _step(self, step: int, report: Callable[[int], None]) -> torch.Tensor:
        report(step)
        batches = [next(self.batches[self.order[step]])]
        if self.job.step.protection == "replay":
            batches.append(next(next(self.replayed)))
        self.descent.follow_schedule(step, len(self.order), self.epochs)
        penalty = self.consolidation.add_gradient if self.consolidation else None
        return self.descent.step(batches, penalty)

    def _batches(self, lesson: Lesson) -> Iterator[tuple[Predictor, Trajectories]]:
        batches = endless_batches(
            self.data[lesson.train],
            batch_size=self.settings.batch_size,
            shift=self.settings.random_shifts and lesson.homogeneous,
            seed=derive_seed(self.job.seed, "batches", lesson.task.name),
        )
        return ((self.learner.predictors[lesson.task.name], batch) for batch in batches)

    def _validation_error(self) -> float:
        """Only the tasks being learned count: nothing else of an earlier task is at hand."""
        self.learner.set_training(False)
        errors = [
            validation_error(
                self.learner.predictors[lesson.task.name], self.data[lesson.validation]
            )
            for lesson in self.job.lessons
        ]
        self.learner.set_training(True)
        return statistics.fmean(errors)
