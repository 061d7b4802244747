"""What can be learned about a model from its class, without allocating its weights."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from pydantic import BaseModel, create_model
from torch import Tensor, nn

from bench.errors import BadInput, describe
from bench.methods import Part, part_of
from bench.models.problem import Problem
from bench.registry import MODELS
from bench.settings import Frozen


@dataclass(frozen=True)
class Anatomy:
    parameters: dict[Part, int]
    takes_label: bool
    trained_by_gradient: bool
    """False for a model with nothing to train, or with its own `fit`."""


def architecture_schema(name: str) -> type[BaseModel]:
    """A model's settings are the keywords of its constructor, after the problem."""
    _, *keywords = inspect.signature(MODELS[name].load(), eval_str=True).parameters.values()
    fields: dict[str, Any] = {
        keyword.name: (
            Any if keyword.annotation is keyword.empty else keyword.annotation,
            ... if keyword.default is keyword.empty else keyword.default,
        )
        for keyword in keywords
        if keyword.kind not in (keyword.VAR_POSITIONAL, keyword.VAR_KEYWORD)
    }
    return create_model(name, __base__=Frozen, **fields)


def build_model(name: str, problem: Problem, architecture: Mapping[str, Any]) -> nn.Module:
    keywords = architecture_schema(name).model_validate(architecture)
    model: nn.Module = MODELS[name].load()(problem, **dict(keywords))
    return model


def examine(name: str, problem: Problem, architecture: Mapping[str, Any]) -> Anatomy:
    parameters: dict[Part, int] = {}
    try:
        model = _outline(name, problem, architecture)
        for path, parameter in model.named_parameters(prefix="model"):
            parameters[part_of(path)] = parameters.get(part_of(path), 0) + count([parameter])
    except Exception as error:
        refused = MODELS[name].built_in and isinstance(error, ValueError)
        raise BadInput(f"models.{name}: {error if refused else describe(error)}") from error
    return Anatomy(parameters, takes_label(model), bool(parameters) and not hasattr(model, "fit"))


def _outline(name: str, problem: Problem, architecture: Mapping[str, Any]) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        try:
            with torch.device("meta"):
                return build_model(name, problem, architecture)
        except RuntimeError:
            # A constructor that reads its tensors' values needs real ones.
            return build_model(name, problem, architecture)


def takes_label(model: nn.Module) -> bool:
    return "task" in inspect.signature(model.forward).parameters


def count(parameters: Iterable[Tensor]) -> int:
    return sum(parameter.numel() * (1 + parameter.is_complex()) for parameter in parameters)
