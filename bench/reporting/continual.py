"""Continual-learning scores, each a function of one matrix of errors E[stage, task].

A missing cell makes a score missing: it is never skipped or taken for zero.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from bench.outcome.entrant import Entrant
from bench.outcome.measure import Measure

Stages = Mapping[str, int]
"""The stage at which each task is learned."""


def over_seeds(score: Callable[..., float], entrant: Entrant, *others: Entrant) -> Measure:
    """Apply a score to each seed that the entrant and the others share."""
    settings = entrant.experiment.settings
    learned = {task: settings.stage_learned(task) for task in settings.tasks}
    values = {
        seed: score(errors, *(other.matrices[seed] for other in others), learned)
        for seed, errors in entrant.matrices.items()
        if all(seed in other.matrices for other in others)
    }
    complete = not any(map(math.isnan, values.values()))
    return Measure(values) if complete else Measure(trouble=entrant.trouble)


def forgetting(errors: pd.DataFrame, learned: Stages) -> float:
    """Return the mean rise from a task's lowest error since it was learned to its final one."""
    return _mean([history[-1] - history.min() for history in _histories(errors, learned)])


def backward_transfer(errors: pd.DataFrame, learned: Stages) -> float:
    """Return the mean fall in a task's error between learning it and the end."""
    return _mean([history[0] - history[-1] for history in _histories(errors, learned)])


def forward_transfer(errors: pd.DataFrame, scratch: pd.DataFrame, learned: Stages) -> float:
    """Return the mean lead over training from scratch, on each new task just after learning it."""
    if len(errors) == 1:
        return float("nan")
    new = {task: stage for task, stage in learned.items() if stage > 0}
    pairs = zip(_since_learned(scratch, new), _since_learned(errors, new), strict=True)
    return _mean([alone[0] - own[0] for alone, own in pairs])


def _histories(errors: pd.DataFrame, learned: Stages) -> list[np.ndarray]:
    """Those of the tasks that a later stage could have changed."""
    return [history for history in _since_learned(errors, learned) if len(history) > 1]


def _since_learned(errors: pd.DataFrame, learned: Stages) -> list[np.ndarray]:
    stages, columns = errors.index.to_numpy(), dict(zip(errors, errors.to_numpy().T, strict=True))
    return [columns[task][stages >= stage] for task, stage in learned.items()]


def _mean(values: list[float]) -> float:
    return float(np.mean(values)) if values else float("nan")
