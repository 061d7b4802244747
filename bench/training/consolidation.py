"""Elastic weight consolidation (Kirkpatrick et al., 2017), with one running sum of importances."""

from collections.abc import Mapping

import torch

from bench.metrics import relative_l2
from bench.training.samples import Samples, in_batches
from bench.training.weights import Learner, Tensors

PREFIX = "importance of "


class Consolidation:
    """Pulls each weight towards its value before this training, in proportion to its importance.

    The last stage's importances are measured here, before any step. The weights are still those
    with which that stage ended, and methods that need no importances can share its job.
    """

    def __init__(self, learner: Learner, samples: Mapping[str, Samples], strength: float) -> None:
        self.strength = strength
        weights = {name: tensor for name, tensor in learner.tensors.items() if tensor.requires_grad}
        self.names, self.weights = list(weights), list(weights.values())
        self.anchors = [weight.detach().clone() for weight in self.weights]
        self.importances = [
            learner.inherited.get(PREFIX + name, torch.zeros(weight.shape)).to(
                weight.device, copy=True
            )
            for name, weight in weights.items()
        ]
        learner.set_training(False)
        for task, fields in samples.items():
            predictor = learner.predictors[task]
            for history, target in map(predictor.split, in_batches(fields, 1)):
                loss = relative_l2(
                    *map(predictor.scaling.balance, (predictor(history), target))
                ).sum()
                gradients = torch.autograd.grad(loss, self.weights, materialize_grads=True)
                for importance, gradient in zip(self.importances, gradients, strict=True):
                    importance.add_(gradient.abs().square(), alpha=1 / len(fields))

    @torch.no_grad()
    def add_gradient(self) -> None:
        """Add the gradient of strength / 2 * importance * (weight - anchor)^2."""
        for weight, anchor, importance in zip(
            self.weights, self.anchors, self.importances, strict=True
        ):
            if weight.grad is not None:
                weight.grad.addcmul_(weight - anchor, importance, value=self.strength)

    def to_store(self) -> Tensors:
        pairs = zip(self.names, self.importances, strict=True)
        return {PREFIX + name: importance.cpu().contiguous() for name, importance in pairs}
