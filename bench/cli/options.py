"""Options that several commands share."""

import tomllib
from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from bench.choices import PROFILES, split_names
from bench.errors import BadInput


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--profile", default="quick", metavar="NAME", help=f"{', '.join(PROFILES)} (default: quick)"
    )
    for kind in ("models", "tasks"):
        parser.add_argument(
            f"--{kind}",
            type=split_names,
            action="extend",
            metavar="A,B",
            help="default: the suite's",
        )
    parser.add_argument("--device", default="auto", help="cpu or cuda (default: cuda if present)")
    parser.add_argument(
        "--precision", default="float32", help="of training: float32 (default) or bfloat16"
    )
    add_set_option(parser)
    add_plugin_option(parser)


def add_layout_options(parser: ArgumentParser) -> None:
    for name, summary in {
        "key": "the array to predict",
        "input-key": "an input that is constant in time",
    }.items():
        parser.add_argument(
            f"--{name}",
            action="append",
            default=[],
            metavar="K[:AXES]",
            help=f"{summary}; repeatable",
        )
    parser.add_argument(
        "--axes", metavar="A", help="of the arrays: n (sample), t, c, x, y, z, as in ntx"
    )
    parser.add_argument(
        "--periodic", action=BooleanOptionalAction, help="default: only if the layout says so"
    )


def add_set_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting, such as training.epochs=10 or models.fno.width=64; repeatable",
    )


def add_plugin_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE.py",
        help="a file that registers your own models or data sets; repeatable",
    )


def overrides(assignments: list[str]) -> dict[str, Any]:
    """A value is read as TOML. What is not TOML, such as a bare word, is text."""
    settings = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise BadInput(f"--set takes KEY=VALUE, such as training.epochs=10, not {assignment!r}")
        try:
            settings[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = value
    return settings
