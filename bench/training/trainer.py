"""The one training loop. It knows neither which model nor which method it serves."""

import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import cycle, islice, pairwise
from typing import Any

import torch

from bench.plan.jobs import Lesson, Optimisation, TrainJob
from bench.settings import DataSpec
from bench.store.records import Check
from bench.training.batches import Draw, endless_draws, interleave
from bench.training.checkpoint import Checkpoint
from bench.training.clock import clock, reference_seconds
from bench.training.consolidation import Consolidation
from bench.training.descent import Descent
from bench.training.predictor import Predictor
from bench.training.samples import Samples
from bench.training.scoring import validation_error
from bench.training.seeds import derive_seed, random_state, restore_random_state, seed_everything
from bench.training.weights import Learner, Tensors

# Predicting zero scores 1. A model that ends ten times worse has blown up, finite or not.
BLOWN_UP = 10

Draws = list[tuple[Predictor, Draw]]
"""The batches of one step."""


class Diverged(Exception):
    pass


@dataclass
class Outcome:
    """How far a training has come."""

    weights: Tensors = field(default_factory=dict)
    """Those that did best on validation data."""
    epoch_seconds: list[float] = field(default_factory=list)
    reference_seconds: list[float] = field(default_factory=list)
    curve: list[Check] = field(default_factory=list)
    step: int = 0

    @property
    def best(self) -> float:
        return min((check.rel_l2 for check in self.curve), default=math.inf)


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
        self.consolidation = None
        if job.step.protection == "importance":
            samples = {lesson.task.name: data[lesson.train] for lesson in job.memory}
            self.consolidation = Consolidation(learner, samples, job.ewc_strength)
        epochs = max(lesson.epochs for lesson in job.lessons)
        ends = (job.steps * epoch // epochs for epoch in range(epochs + 1))
        self.epochs = [range(*span) for span in pairwise(ends)]
        self.replayed = job.memory if job.step.protection == "replay" else ()
        self.outcome = Outcome(epoch_seconds=[0.0] * epochs)

    @property
    def step_seconds(self) -> float:
        pairs = zip(self.outcome.epoch_seconds, self.epochs, strict=True)
        return statistics.median(seconds / len(steps) for seconds, steps in pairs)

    def train(self, checkpoint: Checkpoint, report: Callable[[int], None]) -> Outcome:
        self.learner.set_training(True)
        for predictor, draw in (next(self._draws(x)) for x in self.job.lessons + self.replayed):
            self.descent.warm_up(predictor, draw())
        seed_everything(derive_seed(self.job.seed, "steps", self.job.lessons[0].task.name))
        if state := checkpoint.load():
            self._restore(state)
        outcome, checks, epochs = self.outcome, self.settings.validation_checks, len(self.epochs)
        schedule = islice(self._schedule(), outcome.step, None)
        for epoch, steps in enumerate(self.epochs):
            checked = (epoch + 1) * checks // epochs > epoch * checks // epochs
            while outcome.step < steps.stop:
                self._stretch(
                    epoch, islice(schedule, steps.stop - outcome.step), checkpoint, report
                )
                if checked and outcome.step == steps.stop:
                    self._validate()
                if checkpoint.due():
                    checkpoint.save(self._state())
        if outcome.best > BLOWN_UP:
            raise Diverged(f"the validation error was never below {outcome.best:.3g}")
        if self.consolidation:
            outcome.weights |= self.consolidation.to_store()
        return outcome

    def _stretch(
        self,
        epoch: int,
        schedule: Iterator[Draws],
        checkpoint: Checkpoint,
        report: Callable[[int], None],
    ) -> None:
        """Take steps until the epoch ends or a checkpoint is due. Nothing else is timed."""
        outcome, losses, steps = self.outcome, [], self.epochs[-1].stop
        penalty = self.consolidation.add_gradient if self.consolidation else None
        start = clock(self.job.device)
        for draws in schedule:
            report(outcome.step)
            self.descent.follow_schedule(outcome.step, steps, len(self.epochs))
            losses.append(self.descent.step([(each, draw()) for each, draw in draws], penalty))
            outcome.step += 1
            if checkpoint.due():
                break
        outcome.epoch_seconds[epoch] += clock(self.job.device) - start
        if not torch.stack(losses).isfinite().all():
            raise Diverged(f"the loss was not finite in epoch {epoch + 1}")

    def _schedule(self) -> Iterator[Draws]:
        job = self.job
        draws = {lesson.task.name: self._draws(lesson) for lesson in job.lessons}
        replayed = cycle([self._draws(lesson) for lesson in self.replayed])
        steps = {each.task.name: each.epochs * job.steps_per_epoch(each) for each in job.lessons}
        for task in interleave(steps):
            yield [next(draws[task]), *map(next, islice(replayed, 1))]

    def _draws(self, lesson: Lesson) -> Iterator[tuple[Predictor, Draw]]:
        draws = endless_draws(
            self.data[lesson.train],
            batch_size=self.settings.batch_size,
            shift=self.settings.random_shifts and lesson.homogeneous,
            seed=derive_seed(self.job.seed, "batches", lesson.task.name),
        )
        return ((self.learner.predictors[lesson.task.name], draw) for draw in draws)

    def _validate(self) -> None:
        """Only the tasks being learned count: nothing else of an earlier task is at hand."""
        outcome, learner = self.outcome, self.learner
        outcome.reference_seconds.append(reference_seconds(self.job.device))
        learner.set_training(False)
        error = statistics.fmean(
            validation_error(learner.predictors[lesson.task.name], self.data[lesson.validation])
            for lesson in self.job.lessons
        )
        learner.set_training(True)
        if error < outcome.best:
            outcome.weights = learner.changes()
        seconds = sum(outcome.epoch_seconds)
        outcome.curve.append(Check(step=outcome.step, seconds=seconds, rel_l2=error))

    def _state(self) -> dict[str, Any]:
        """The schedule and the batches to come follow from the step."""
        return vars(self.outcome) | {
            "curve": [check.model_dump() for check in self.outcome.curve],
            "tensors": {name: tensor.detach() for name, tensor in self.learner.tensors.items()},
            "optimizer": self.descent.optimizer.state_dict(),
            "random": random_state(self.job.device),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.outcome = Outcome(**{name: state[name] for name in vars(self.outcome)})
        self.outcome.curve = [Check(**check) for check in state["curve"]]
        for name, tensor in self.learner.tensors.items():
            tensor.detach().copy_(state["tensors"][name])
        self.descent.optimizer.load_state_dict(state["optimizer"])
        restore_random_state(state["random"])
