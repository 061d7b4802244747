"""One optimiser step, the same for training and for timing."""

import time
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from bench.metrics import Trajectories, mse, relative_l2, relative_l2_by_frame
from bench.plan.jobs import Optimisation
from bench.training.predictor import Predictor
from bench.training.soap import Soap

WARM_UP = 0.05
Batches = Iterable[tuple[Predictor, Trajectories]]


class Descent:
    def __init__(self, parameters: Sequence[Tensor], settings: Optimisation) -> None:
        self.settings = settings
        rate, decay = settings.learning_rate, settings.weight_decay
        self.optimizer = (
            Soap(parameters, lr=rate, weight_decay=decay)
            if settings.optimizer == "soap"
            # The fused kernel is several times faster, but takes no complex weights.
            else torch.optim.Adam(
                parameters,
                lr=rate,
                weight_decay=decay,
                decoupled_weight_decay=settings.optimizer == "adamw",
                fused=not any(parameter.is_complex() for parameter in parameters),
            )
        )

    def backward(self, batches: Batches) -> Tensor:
        self.optimizer.zero_grad()
        loss = torch.stack([self._loss(predictor, batch) for predictor, batch in batches]).sum()
        torch.autograd.backward(loss)
        return loss.detach()

    def step(self, batches: Batches, add_penalty: Callable[[], None] | None = None) -> Tensor:
        loss = self.backward(batches)
        if add_penalty:
            add_penalty()
        self.optimizer.step()
        return loss

    def follow_schedule(self, step: int, steps: int, epochs: int) -> None:
        if self.settings.halve_every:
            factor = 0.5 ** (step * epochs // steps // self.settings.halve_every)
        else:
            factor = min((step + 1) / (WARM_UP * steps), (1 - step / steps) / (1 - WARM_UP), 1)
        self.optimizer.param_groups[0]["lr"] = self.settings.learning_rate * factor

    def _loss(self, predictor: Predictor, batch: Trajectories) -> Tensor:
        history, target = predictor.split(batch)
        pair, scaling = (predictor(history), target), predictor.scaling
        if self.settings.loss == "mse":
            return mse(*map(scaling.normalise_forecast, pair)).mean()
        if self.settings.loss == "frames":
            return relative_l2_by_frame(*map(scaling.balance, pair)).sum(1).mean()
        return relative_l2(*map(scaling.balance, pair)).mean()


def clock(device: str) -> float:
    """Return the time once the device has finished its work."""
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()
