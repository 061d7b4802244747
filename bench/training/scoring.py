"""A predictor's errors on held-out samples."""

import math
from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import Tensor

from bench import metrics
from bench.metrics import Trajectories
from bench.models.problem import UnsupportedGrid
from bench.store.records import Score
from bench.training.predictor import Predictor
from bench.training.samples import Samples, in_batches

# Samples are forecast a few at a time, about this many grid points at once.
POINTS_PER_BATCH = 4096
MEANS = {
    "nmae": metrics.nmae,
    "mse": metrics.mse,
    "rmse": metrics.rmse,
    "nrmse": metrics.nrmse,
    "brmse": metrics.boundary_rmse,
    "vrmse": metrics.vrmse,
}


@torch.no_grad()
def score(predictor: Predictor, samples: Samples, evaluation: str) -> Score:
    task = predictor.task
    by_frame, whole = [], []
    sums: dict[str, Tensor] = defaultdict(lambda: torch.zeros(()))
    largest = torch.zeros(())
    try:
        for pair in _forecasts(predictor, samples):
            whole.append(metrics.relative_l2(*pair))
            by_frame.append(metrics.relative_l2_by_frame(*pair))
            error = (pair[0] - pair[1]).flatten(3)
            largest = largest.maximum(error.abs().amax((0, 3)))
            terms = {name: metric(*pair) for name, metric in MEANS.items()}
            terms["channels"] = metrics.relative_l2_by_channel(*pair)
            terms["offset"], terms["spectrum"] = (
                error.mean(3).square(),
                metrics.error_spectrum(*pair),
            )
            for name, term in terms.items():
                sums[name] = sums[name] + term.sum(0)
    except UnsupportedGrid as error:
        return Score(task=task.name, evaluation=evaluation, status="n/a", message=str(error))
    errors, frames = torch.cat(whole), torch.cat(by_frame)
    if not errors.isfinite().all():
        return Score(task=task.name, evaluation=evaluation, status="diverged")

    means = {name: total / len(samples) for name, total in sums.items()}
    values = {"rel_l2": errors, "rel_l2_std": errors.std(correction=0)}
    values |= {name: means[name] for name in MEANS}
    values |= {"crmse": means["offset"].sqrt(), "max_error": largest}
    for band, shells in metrics.BANDS.items():
        values[f"frmse_{band}"] = task.volume * means["spectrum"][..., shells].sqrt()
    if len(task.channels) > 1:
        values |= {f"rel_l2[{c}]": e for c, e in zip(task.channels, means["channels"], strict=True)}
    return Score(
        task=task.name,
        evaluation=evaluation,
        # A coarse grid has no modes in the upper bands.
        metrics={name: value.mean().item() for name, value in values.items() if value.numel()},
        frames={
            "rel_l2": frames.mean(0).tolist(),
            "rel_l2_std": frames.std(0, correction=0).tolist(),
        },
    )


@torch.no_grad()
def validation_error(predictor: Predictor, samples: Samples) -> float:
    errors = torch.cat([metrics.relative_l2(*pair) for pair in _forecasts(predictor, samples)])
    return errors.mean().item() if errors.isfinite().all() else math.inf


def batches_to_score(samples: Samples) -> Iterator[Trajectories]:
    return in_batches(samples, max(1, POINTS_PER_BATCH // samples[:1][0, 0, 0].numel()))


def _forecasts(predictor: Predictor, samples: Samples) -> Iterator[tuple[Tensor, Tensor]]:
    for batch in batches_to_score(samples):
        history, target = predictor.split(batch)
        yield predictor(history, target.shape[1]).double(), target.double()
