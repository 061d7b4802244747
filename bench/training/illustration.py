"""What figures need of a trained model, so that drawing them needs neither it nor torch."""

import math
from typing import Any

import numpy as np
import torch

from bench.metrics import Trajectories
from bench.store.records import Picture, Score
from bench.training.predictor import Predictor
from bench.training.samples import Samples
from bench.training.scoring import batches_to_score

MOST_PIXELS = 128


@torch.no_grad()
def illustrated(score: Score, predictor: Predictor, samples: Samples) -> Score:
    history, truth = predictor.split(samples[:1])
    prediction = predictor(history)
    fields = {"truth": truth, "prediction": prediction, "error": prediction - truth}
    pictures = {name: Picture.of(_plane(values)) for name, values in fields.items()}
    return score.model_copy(update={"pictures": pictures, "gates": _gates(predictor, samples)})


def _plane(fields: Trajectories) -> np.ndarray:
    """Return time against space in 1D, and otherwise the last frame, cut through its middle."""
    plane = fields[0, :, 0] if fields.ndim == 4 else fields[0, -1, 0].transpose(0, 1)
    plane = plane[..., plane.shape[-1] // 2] if plane.ndim == 3 else plane
    return (
        plane[tuple(slice(None, None, math.ceil(n / MOST_PIXELS)) for n in plane.shape)]
        .cpu()
        .numpy()
    )


def _gates(predictor: Predictor, samples: Samples) -> list[list[float]]:
    probabilities: Any = getattr(predictor.model, "gate_probabilities", None)
    # The model alone would give the gates without the task's low-rank changes.
    if probabilities is None or predictor.low_rank:
        return []
    totals = []
    for batch in batches_to_score(samples):
        history = predictor.scaling.normalise(predictor.split(batch)[0])
        totals.append(len(batch) * probabilities(history, **predictor.extras(history)))
    return (torch.stack(totals).sum(0) / len(samples)).tolist()
