"""Check a table of settings against its schema, and name the first fault in one line."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from bench.errors import BadInput, nearest


def validate[Schema: BaseModel](
    schema: type[Schema], values: Mapping[str, Any], *, prefix: str = ""
) -> Schema:
    """`prefix` is the table's place among the settings, such as "models.fno."."""
    for key, value in values.items():
        field = schema.model_fields.get(key)
        if field is None:
            known = schema.model_fields
            hint = f"the nearest is {prefix + nearest(key, known)!r}" if known else "it has none"
            raise BadInput(f"unknown setting {prefix + key!r}; {hint}")
        if isinstance(value, bool) and field.annotation in (int, float):
            raise BadInput(f"{prefix}{key} = {value}: should be a number")
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        name = prefix + ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            raise BadInput(f"{name} is not set") from None
        reason = fault["msg"].removeprefix("Input ").removeprefix("Value error, ")
        raise BadInput(f"{name} = {fault['input']!r}: {reason}") from None
