"""Carry out one job, from its parents' weights to its own."""

import math
import statistics
from collections.abc import Callable, Collection
from contextlib import ExitStack

import torch
from safetensors.torch import save

from bench.plan.jobs import Cell, EvaluateJob, Job, SimilarityJob, TrainJob
from bench.settings import DataSpec
from bench.store.data_cache import cached_dataset
from bench.store.files import write_bytes
from bench.store.job_store import JobStore
from bench.store.records import Record, Score
from bench.training.checkpoint import Checkpoint
from bench.training.clock import clock
from bench.training.illustration import illustrated
from bench.training.predictor import Predictor
from bench.training.samples import Samples, in_memory, open_samples
from bench.training.scoring import score, validation_error
from bench.training.seeds import derive_seed, seed_everything
from bench.training.similarity import similarity
from bench.training.trainer import Diverged, Outcome, Trainer
from bench.training.weights import Learner, Tensors, load_weights, restore


def carry_out(
    job: Job, store: JobStore, usable: Collection[str], report: Callable[[int], None]
) -> Record:
    """`usable` are the parents that have weights, and `report` is told the steps done."""
    if job.kind == "similarity":
        return _compare_data(job)
    if job.kind == "evaluate":
        return _evaluate(job, store, usable)
    with ExitStack() as files:
        data = {spec: open_samples(spec, job.device, files) for spec in job.data}
        return _train(job, data, store, report)


def _train(
    job: TrainJob, data: dict[DataSpec, Samples], store: JobStore, report: Callable[[int], None]
) -> Record:
    learner = Learner(job.step, load_weights(map(store.weights, job.parents)), job.template)
    for lesson in job.lessons + job.memory:
        seed_everything(derive_seed(job.seed, "weights", lesson.task.name))
        learner.add(lesson.task.name, Predictor(job.model, lesson.task, job.rank).to(job.device))
    training_sets = {lesson.task.name: data[lesson.train] for lesson in job.lessons}
    learner.meet(training_sets)

    checkpoint = Checkpoint(store.checkpoint(job.key), " ".join(map(store.checksum, job.parents)))
    trainer = Trainer(job, job.optimisation, learner, data) if job.optimisation else None
    if trainer is None:
        outcome = _fit_directly(learner, training_sets, job.device)
    else:
        try:
            outcome = trainer.train(checkpoint, report)
        except Diverged as error:
            return Record(status="diverged", message=str(error))
        _confirm_reload(job, learner.inherited | outcome.weights, outcome, data)
    write_bytes(store.weights(job.key), save(outcome.weights))

    scores = []
    for lesson in job.lessons:
        task, steps = lesson.task.name, job.steps_per_epoch(lesson)
        share = lesson.epochs * steps / job.steps if steps else 1 / len(job.lessons)
        costs = learner.parameter_counts(task) | {
            "train_seconds": sum(outcome.epoch_seconds) * share
        }
        if trainer:
            costs["epoch_seconds"] = trainer.step_seconds * steps
            costs["reference_seconds"] = statistics.median(outcome.reference_seconds)
        scores.append(Score(task=task, evaluation="train", metrics=costs))
    return Record(
        message=checkpoint.remark,
        scores=tuple(scores),
        curve=tuple(outcome.curve),
        cuda_graphs=bool(trainer and trainer.descent.graphs),
    )


def _evaluate(job: EvaluateJob, store: JobStore, usable: Collection[str]) -> Record:
    """Score the cells whose parents are all `usable`, with everything stored so far in place."""
    stored = load_weights(store.weights(key) for key in job.parents if key in usable)
    scores = []
    for cell in job.cells:
        if all(key in usable for key in cell.needs):
            predictor = restore(job.model, cell, stored).to(job.device)
            for spec in cell.data:
                seed_everything(0)
                with ExitStack() as files:
                    samples = open_samples(spec, job.device, files)
                    result = score(predictor, samples, spec.evaluation)
                    if cell.illustrated and (result.evaluation, result.status) == ("test", "ok"):
                        result = illustrated(result, predictor, samples)
                scores.append(result)
    return Record(scores=tuple(scores))


def _compare_data(job: SimilarityJob) -> Record:
    fields = {spec: cached_dataset(spec).fields for spec in set(job.data)}
    scores = [
        Score(
            task=first.name,
            evaluation=second.name if second.evaluation == "test" else second.evaluation,
            metrics=similarity(fields[first], fields[second]),
        )
        for first, second in job.pairs
    ]
    return Record(scores=tuple(scores))


def _confirm_reload(
    job: TrainJob, stored: Tensors, outcome: Outcome, data: dict[DataSpec, Samples]
) -> None:
    """State that is not saved would turn a good training into a bad but plausible score."""
    errors = []
    for lesson in job.lessons:
        name, spec = lesson.task.name, lesson.validation
        cell = Cell(task=lesson.task, owner=name, rank=job.rank, needs=(), data=(spec,))
        errors.append(validation_error(restore(job.model, cell, stored).to(job.device), data[spec]))
    trained, reloaded = outcome.best, statistics.fmean(errors)
    # The margin is for models whose forecasts are random.
    if not math.isclose(trained, reloaded, rel_tol=0.1):
        raise ValueError(
            f"the validation error was {trained:.2%}, and is {reloaded:.2%} after reloading; make "
            "each tensor of the model a parameter or a buffer"
        )


def _fit_directly(learner: Learner, training_sets: dict[str, Samples], device: str) -> Outcome:
    """A model's `fit` takes its samples at once, so of a streamed set it gets the first."""
    start = clock(device)
    fields = torch.cat([samples[: in_memory(samples)] for samples in training_sets.values()])
    learner.predictors[next(iter(training_sets))].fit(fields)
    return Outcome(learner.changes(), [clock(device) - start])
