"""What can be learned about a model from its class, without allocating its weights."""

import inspect
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from pydantic import BaseModel, ConfigDict, create_model
from torch import Tensor, nn

from bench.errors import BadInput, describe
from bench.methods import Part, part_of
from bench.models.problem import Problem
from bench.registry import MODELS
from bench.settings import Frozen


@dataclass(frozen=True)
class Anatomy:
    parameters: dict[Part, int]
    shapes: dict[str, torch.Size]
    takes_label: bool
    takes_examples: bool
    trained_by_gradient: bool
    """False for a model with nothing to train, or with its own `fit`."""


class _Keywords(Frozen):
    model_config = ConfigDict(arbitrary_types_allowed=True, protected_namespaces=())


def architecture_schema(name: str) -> type[BaseModel]:
    """A model's settings are the keywords of its constructor, after the problem."""
    try:
        signature = inspect.signature(MODELS[name].load(), eval_str=True)
    except Exception as error:
        raise BadInput(f"models.{name}: {describe(error)}") from error
    keywords = list(signature.parameters.values())[1:]
    fields: dict[str, Any] = {
        keyword.name: (
            Any if keyword.annotation is keyword.empty else keyword.annotation,
            ... if keyword.default is keyword.empty else keyword.default,
        )
        for keyword in keywords
        if keyword.kind not in (keyword.VAR_POSITIONAL, keyword.VAR_KEYWORD)
    }
    return create_model(name, __base__=_Keywords, **fields)


def build_model(name: str, problem: Problem, architecture: Mapping[str, Any]) -> nn.Module:
    keywords = architecture_schema(name).model_validate(architecture)
    model = MODELS[name].load()(problem, **{key: getattr(keywords, key) for key in architecture})
    if not isinstance(model, nn.Module):
        raise TypeError(f"{type(model).__name__} is not a torch.nn.Module")
    return model


def examine(name: str, problem: Problem, architecture: Mapping[str, Any]) -> Anatomy:
    # A user's class may read globals that have changed since, so only ours are remembered.
    look = _examine if MODELS[name].built_in else _examine.__wrapped__
    return look(name, problem, json.dumps(architecture))


@lru_cache(maxsize=1024)
def _examine(name: str, problem: Problem, architecture: str) -> Anatomy:
    parameters: dict[Part, int] = {}
    try:
        model = _outline(name, problem, json.loads(architecture))
        for path, parameter in model.named_parameters(prefix="model"):
            parameters[part_of(path)] = parameters.get(part_of(path), 0) + count([parameter])
    except Exception as error:
        refused = MODELS[name].built_in and isinstance(error, ValueError)
        raise BadInput(f"models.{name}: {error if refused else describe(error)}") from error
    by_gradient = bool(parameters) and not hasattr(model, "fit")
    shapes = {name: tensor.shape for name, tensor in model.state_dict(prefix="model.").items()}
    return Anatomy(parameters, shapes, takes(model, "task"), takes(model, "examples"), by_gradient)


def _outline(name: str, problem: Problem, architecture: Mapping[str, Any]) -> nn.Module:
    with torch.random.fork_rng(devices=[]):
        try:
            with torch.device("meta"):
                return build_model(name, problem, architecture)
        except RuntimeError:
            # A constructor that reads its tensors' values needs real ones.
            return build_model(name, problem, architecture)


def takes(model: nn.Module, argument: str) -> bool:
    return argument in inspect.signature(model.forward).parameters


def count(parameters: Iterable[Tensor]) -> int:
    return sum(parameter.numel() * (1 + parameter.is_complex()) for parameter in parameters)
