"""A predictor's errors on held-out trajectories."""

import math

import torch

from bench.metrics import Trajectories, mse, nmae, relative_l2, relative_l2_by_frame
from bench.store.records import Score
from bench.training.predictor import Predictor

# Samples are forecast a few at a time, about this many grid points at once.
POINTS_PER_BATCH = 4096


@torch.no_grad()
def score(predictor: Predictor, fields: Trajectories, *, task: str, evaluation: str) -> Score:
    batch_size = max(1, POINTS_PER_BATCH // fields[0, 0, 0].numel())
    errors = []
    for batch in fields.split(batch_size):
        history, target = predictor.split(batch)
        pair = predictor(history).double(), target.double()
        errors.append([error(*pair) for error in (relative_l2, nmae, mse, relative_l2_by_frame)])
    whole, absolute, squared, by_frame = map(torch.cat, zip(*errors, strict=True))
    if not whole.isfinite().all():
        return Score(task=task, evaluation=evaluation, status="diverged")
    return Score(
        task=task,
        evaluation=evaluation,
        metrics={
            "rel_l2": whole.mean().item(),
            "rel_l2_std": whole.std(correction=0).item(),
            "nmae": absolute.mean().item(),
            "mse": squared.mean().item(),
        },
        frames={
            "rel_l2": by_frame.mean(0).tolist(),
            "rel_l2_std": by_frame.std(0, correction=0).tolist(),
        },
    )


def validation_error(predictor: Predictor, fields: Trajectories) -> float:
    return score(predictor, fields, task="", evaluation="validation").metrics.get(
        "rel_l2", math.inf
    )
