"""How long a model's training step and forecast take, on random fields of a task's shape."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

import torch

from bench.architecture import count
from bench.plan.jobs import TrainJob
from bench.training.clock import clock
from bench.training.descent import Descent
from bench.training.predictor import Predictor, sample_shape
from bench.training.soap import BASIS_EVERY

BATCH_WITHOUT_RECIPE = 20


@dataclass(frozen=True)
class Timing:
    model: str
    task: str
    parameters: int
    batch_size: int
    frames_per_call: int
    train_step_seconds: float | None
    """One model call with its backward pass and the optimiser; None if it is fitted directly."""
    inference_seconds: float
    """One model call on a batch."""


def one_call(job: TrainJob) -> TrainJob:
    """Return the job on its first task alone, with forecasts that take a single model call."""
    lesson = job.lessons[0]
    task = lesson.task.model_copy(update={"horizon": lesson.task.problem.output_frames})
    return job.model_copy(update={"lessons": (lesson.model_copy(update={"task": task}),)})


def time_model(job: TrainJob, seconds: float, *, whole_cycles: bool = True) -> Timing:
    """Time the job's model on its first task, with all weights training, for about `seconds`."""
    task, settings = one_call(job).lessons[0].task, job.optimisation
    problem = task.problem
    torch.manual_seed(0)
    predictor = Predictor(job.model, task).to(job.device)
    batch_size = settings.batch_size if settings else BATCH_WITHOUT_RECIPE
    batch_size = min(batch_size, job.lessons[0].train.samples)
    batch = torch.randn(batch_size, *sample_shape(problem)).to(job.device)

    predictor.choose_examples(batch)

    with torch.no_grad():
        history, _ = predictor.eval().split(batch)
        inference = _typical(lambda: predictor(history), 1, seconds / 4, job.device)
    step = None
    if settings:
        descent = Descent([p for p in predictor.train().parameters() if p.requires_grad], settings)
        descent.warm_up(predictor, batch)
        # SOAP has one dear step in every so many.
        cycle = BASIS_EVERY if settings.optimizer == "soap" and whole_cycles else 1
        step = _typical(lambda: descent.step([(predictor, batch)]), cycle, seconds, job.device)
    return Timing(
        model=job.model.name,
        task=task.name,
        parameters=count(predictor.parameters()),
        batch_size=batch_size,
        frames_per_call=problem.output_frames,
        train_step_seconds=step,
        inference_seconds=inference,
    )


def _typical(call: Callable[[], object], cycle: int, seconds: float, device: str) -> float:
    """Return the median, over rounds of `cycle` calls after a first one, of the time per call."""
    rounds: list[float] = []
    while len(rounds) < 2 or sum(rounds[1:]) < seconds:
        start = clock(device)
        for _ in range(cycle):
            call()
        rounds.append(clock(device) - start)
    return statistics.median(rounds[1:]) / cycle
