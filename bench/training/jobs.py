"""Carry out one job, from its parents' weights to its own."""

import math
import statistics
from collections.abc import Callable, Collection

import torch
from safetensors.torch import save_file

from bench.metrics import Trajectories
from bench.plan.jobs import Cell, DataSpec, EvaluateJob, TrainJob
from bench.store.data_cache import cached_dataset
from bench.store.files import replacing
from bench.store.job_store import JobStore
from bench.store.records import Record, Score
from bench.training.descent import clock
from bench.training.predictor import Predictor
from bench.training.scoring import score, validation_error
from bench.training.seeds import derive_seed, seed_everything
from bench.training.trainer import Diverged, Outcome, Trainer
from bench.training.weights import Learner, Tensors, load_weights, restore


def train(job: TrainJob, store: JobStore, report: Callable[[int], None]) -> Record:
    data = {spec: _fields(spec, job.device) for spec in job.data}
    learner = Learner(job.step, load_weights(map(store.weights, job.parents)), job.template)
    for lesson in job.lessons + job.memory:
        seed_everything(derive_seed(job.seed, "weights", lesson.task.name))
        frames = lesson.train.frames - lesson.task.problem.input_frames
        predictor = Predictor(job.model, lesson.task, frames, job.rank)
        learner.add(lesson.task.name, predictor.to(job.device))
    training_sets = {lesson.task.name: data[lesson.train] for lesson in job.lessons}
    learner.meet(training_sets)

    if job.optimisation is None:
        outcome = _fit_directly(learner, training_sets, job.device)
    else:
        try:
            outcome = Trainer(job, job.optimisation, learner, data).train(report)
        except Diverged as error:
            return Record(status="diverged", message=str(error))
        _confirm_reload(job, learner.inherited | outcome.weights, outcome, data)
    with replacing(store.weights(job.key)) as path:
        save_file(outcome.weights, path)

    scores = []
    for lesson in job.lessons:
        task, steps = lesson.task.name, job.steps_per_epoch(lesson)
        share = lesson.epochs * steps / job.steps if steps else 1 / len(job.lessons)
        costs = learner.parameter_counts(task) | {"train_seconds": outcome.seconds * share}
        if steps:
            costs["epoch_seconds"] = outcome.step_seconds * steps
        scores.append(Score(task=task, evaluation="train", metrics=costs))
    return Record(scores=tuple(scores), curve=tuple(outcome.curve))


def evaluate(job: EvaluateJob, store: JobStore, usable: Collection[str]) -> Record:
    """Score the cells whose parents are all `usable`, with everything stored so far in place."""
    stored = load_weights(store.weights(key) for key in job.parents if key in usable)
    scores = []
    for cell in job.cells:
        if all(key in usable for key in cell.needs):
            predictor = restore(job.model, cell, stored).to(job.device)
            for spec in cell.data:
                seed_everything(0)
                fields = _fields(spec, job.device)
                scores.append(score(predictor, fields, task=spec.name, evaluation=spec.split))
    return Record(scores=tuple(scores))


def _confirm_reload(
    job: TrainJob, stored: Tensors, outcome: Outcome, data: dict[DataSpec, Trajectories]
) -> None:
    """State that is not saved would turn a good training into a bad but plausible score."""
    errors = []
    for lesson in job.lessons:
        name, spec = lesson.task.name, lesson.validation
        cell = Cell(task=lesson.task, owner=name, rank=job.rank, needs=(), data=(spec,))
        errors.append(validation_error(restore(job.model, cell, stored).to(job.device), data[spec]))
    trained, reloaded = min(check.rel_l2 for check in outcome.curve), statistics.fmean(errors)
    # The margin is for models whose forecasts are random.
    if not math.isclose(trained, reloaded, rel_tol=0.1):
        raise ValueError(
            f"the validation error was {trained:.2%}, and is {reloaded:.2%} after reloading; make "
            "each tensor of the model a parameter or a buffer"
        )


def _fit_directly(learner: Learner, training_sets: dict[str, Trajectories], device: str) -> Outcome:
    start = clock(device)
    learner.predictors[next(iter(training_sets))].fit(torch.cat(list(training_sets.values())))
    return Outcome(learner.changes(), clock(device) - start)


def _fields(spec: DataSpec, device: str) -> Trajectories:
    return torch.from_numpy(cached_dataset(spec).fields).to(device)
