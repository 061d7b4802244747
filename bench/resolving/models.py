"""A model's settings, from the layers that mention it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bench.architecture import architecture_schema, examine
from bench.errors import BadInput
from bench.models.problem import Problem, UnsupportedGrid
from bench.registry import MODELS
from bench.settings import ModelSettings, Training
from bench.suite import Layer, Table
from bench.validation import validate


def setting_names(model: str) -> list[str]:
    return list(architecture_schema(model).model_fields)


def model_settings(
    name: str,
    base: str,
    methods: tuple[str, ...],
    profile: list[Layer],
    given: list[Layer],
    trial: Table,
    problems: Sequence[Problem],
) -> ModelSettings:
    """A size that only the profile asks for shrinks to fit a small grid. The user's never do."""
    usual, usual_training = _collect(name, base, profile)
    own, own_training = _collect(name, base, [*given, Layer(models={name: trial})])
    schema, place = architecture_schema(base), "sweep" if trial else "models"

    def checked(architecture: Table) -> Table:
        valid = validate(schema, architecture, prefix=f"{place}.{name}.")
        return valid.model_dump(mode="json", exclude_defaults=True)

    architecture = checked(usual | own)
    if MODELS[base].built_in and problems[0].dims in MODELS[base].dims:
        for problem in problems:
            while smaller := _refused(base, problem, architecture, own):
                architecture = checked(architecture | smaller)
    defaults = {key: field.default for key, field in schema.model_fields.items()}
    return ModelSettings(
        base=base,
        defaults={key: value for key, value in defaults.items() if _is_plain(value)},
        architecture=architecture,
        training=validate(Training, usual_training | own_training, prefix="training."),
        methods=methods,
        trial=trial,
    )


def _is_plain(value: Any) -> bool:
    return type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value))


def _collect(name: str, base: str, layers: list[Layer]) -> tuple[Table, Table]:
    architecture: Table = {}
    training: Table = {}
    for layer in layers:
        training |= layer.training
        for key in dict.fromkeys([base, name]):
            architecture |= layer.models.get(key, {})
            own_training = architecture.pop("training", {})
            if not isinstance(own_training, dict):
                raise BadInput(f"models.{key}.training should be a table of settings")
            training |= own_training
    return architecture, training


def _refused(model: str, problem: Problem, architecture: Table, own: Table) -> dict[str, Any]:
    """Return the smaller settings that the model needs, unless the user has set them."""
    try:
        examine(model, replace(problem, output_frames=1), architecture)
    except BadInput as error:
        cause = error.__cause__
        if not isinstance(cause, UnsupportedGrid) or cause.smaller.keys() & own.keys():
            raise
        return cause.smaller
    return {}
