"""Which tensors the tasks share, and which each keeps for itself.

A stored tensor is named as in its predictor, with "task/" in front if only that task uses it.
"""

from collections.abc import Iterable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from bench.architecture import count
from bench.methods import Step, part_of
from bench.plan.jobs import Cell, ModelSpec
from bench.training.predictor import Predictor
from bench.training.samples import Samples

Tensors = dict[str, Tensor]


def load_weights(files: Iterable[Path]) -> Tensors:
    """A later job's tensors replace an earlier one's."""
    return {name: tensor for file in files for name, tensor in load_file(file).items()}


def restore(model: ModelSpec, cell: Cell, stored: Tensors) -> Predictor:
    predictor = Predictor(model, cell.task, cell.rank)
    predictor.load_state_dict(
        {name: _as_seen_by(cell.owner, name, stored) for name in predictor.state_dict()}
    )
    return predictor.eval().requires_grad_(False)


def _as_seen_by(task: str, name: str, stored: Tensors) -> Tensor:
    own = stored.get(f"{task}/{name}")
    return stored[name] if own is None else own


class Learner:
    """The predictors of one training, one per task, tied wherever the method shares a part."""

    def __init__(self, step: Step, inherited: Tensors, template: str | None = None) -> None:
        self.step, self.inherited, self.template = step, inherited, template
        self.tensors: Tensors = {}
        self.predictors: dict[str, Predictor] = {}

    def add(self, task: str, predictor: Predictor) -> None:
        tied = {}
        for name, tensor in predictor.state_dict(keep_vars=True).items():
            part = part_of(name)
            key = f"{task}/{name}" if part in (*self.step.stores, "prompt") else name
            if key in self.inherited:
                tensor.data.copy_(self.inherited[key])
            elif self.template and part != "low_rank":
                start = _as_seen_by(self.template, name, self.inherited)
                # A layer that has to take or give other channels or frames starts afresh.
                if start.shape == tensor.shape:
                    tensor.data.copy_(start)
            tied[name] = self.tensors.setdefault(key, tensor)
        predictor.load_state_dict(tied, assign=True)
        for name, parameter in predictor.named_parameters():
            parameter.requires_grad &= part_of(name) in self.step.trains
        self.predictors[task] = predictor

    def meet(self, training_sets: dict[str, Samples]) -> None:
        """Take prompts and statistics. Shared statistics are the first training's for good."""
        for task, fields in training_sets.items():
            self.predictors[task].choose_examples(fields)
        if "scaling" in self.step.stores:
            for task, fields in training_sets.items():
                self.predictors[task].scaling.fit([fields])
        elif not self.inherited:
            next(iter(self.predictors.values())).scaling.fit(list(training_sets.values()))

    def set_training(self, training: bool) -> None:
        """Frozen parts stay in evaluation mode, or their running statistics would drift."""
        for predictor in self.predictors.values():
            predictor.train(training)
            for name, child in predictor.model.named_children():
                child.train(training and part_of(f"model.{name}") in self.step.trains)

    def trainable(self) -> list[Tensor]:
        return [tensor for tensor in dict.fromkeys(self.tensors.values()) if tensor.requires_grad]

    def parameter_counts(self, task: str) -> dict[str, float]:
        named = dict(self.predictors[task].named_parameters())
        return {
            "parameters": count(named.values()),
            "trainable_parameters": count(p for p in named.values() if p.requires_grad),
            "stored_parameters": count(named[n] for n in named if part_of(n) in self.step.stores),
        }

    def changes(self) -> Tensors:
        """Return whatever differs from the inherited weights, meant to or not."""
        copies = {
            name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
            for name, tensor in self.tensors.items()
        }
        return {
            name: tensor
            for name, tensor in copies.items()
            if name not in self.inherited or not torch.equal(tensor, self.inherited[name])
        }
