"""One optimiser step, the same for training and for timing."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from bench.metrics import Trajectories, mse, relative_l2, relative_l2_by_frame
from bench.plan.jobs import Optimisation
from bench.training.graphs import Loss, graph_of
from bench.training.predictor import Predictor
from bench.training.soap import Soap

WARM_UP = 0.05
Batches = Iterable[tuple[Predictor, Trajectories]]


class Descent:
    def __init__(self, parameters: Sequence[Tensor], settings: Optimisation) -> None:
        self.settings = settings
        self.graphs: dict[tuple[Predictor, torch.Size], Loss] = {}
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

    def warm_up(self, predictor: Predictor, batch: Trajectories) -> None:
        """Get the libraries' lazy set-up out of the way of the clock. No weight changes."""
        self.backward([(predictor, batch)])
        if batch.is_cuda and predictor.static:
            others = [batch.flip(-1), batch.roll(1, -1)]
            if graph := graph_of(Objective(predictor, self.settings), [batch, *others]):
                self.graphs[predictor, batch.shape] = graph

    def backward(self, batches: Batches) -> Tensor:
        self.optimizer.zero_grad()
        losses = [
            self.graphs.get((each, batch.shape), partial(loss_of, each, self.settings))(batch)
            for each, batch in batches
        ]
        loss = torch.stack(losses).sum()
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


class Objective(nn.Module):
    """The loss as a module, from which a graph learns which weights it depends on."""

    def __init__(self, predictor: Predictor, settings: Optimisation) -> None:
        super().__init__()
        self.predictor, self.settings = predictor, settings

    def forward(self, batch: Trajectories) -> Tensor:
        return loss_of(self.predictor, self.settings, batch)


def loss_of(predictor: Predictor, settings: Optimisation, batch: Trajectories) -> Tensor:
    history, target = predictor.split(batch)
    if settings.precision == "float32":
        forecast = predictor(history)
    else:
        # A graph cannot use the cache of rounded weights.
        with torch.autocast(batch.device.type, torch.bfloat16, cache_enabled=False):
            forecast = predictor(history)
    pair, scaling = (forecast, target), predictor.scaling
    if settings.loss == "mse":
        return mse(*map(scaling.normalise_forecast, pair)).mean()
    if settings.loss == "frames":
        return relative_l2_by_frame(*map(scaling.balance, pair)).sum(1).mean()
    return relative_l2(*map(scaling.balance, pair)).mean()
