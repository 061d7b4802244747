"""The command line. A command imports what it needs only when it runs, so that help is quick."""

import argparse
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from bench.cli import check, compare, data, listing, report, run, timing
from bench.errors import DISK_FULL, BadInput, Terminated, WorkFailed, out_of_room, unknown
from bench.plugins import load_plugins

COMMANDS = {
    "run": run,
    "list": listing,
    "check": check,
    "time": timing,
    "report": report,
    "compare": compare,
    "data": data,
}
GOING_ON = "Finished jobs and checkpoints are kept: repeat the command to go on."


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise BadInput(message)


def main(arguments: Sequence[str] | None = None) -> int:
    """Return 0 when done, 1 if a job or check failed, and 2 for bad input."""
    try:
        options = _parse(list(sys.argv[1:] if arguments is None else arguments))
        load_plugins(getattr(options, "plugin", []))
        status: int = COMMANDS[options.command].execute(options)
        return status
    except BadInput as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except WorkFailed as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"error: {DISK_FULL if out_of_room(error) else error}", file=sys.stderr)
        return 2 if error.filename and not out_of_room(error) else 1
    except KeyboardInterrupt as stop:
        print(f"Stopped. {GOING_ON}", file=sys.stderr)
        return 143 if isinstance(stop, Terminated) else 130


def _options(parser: argparse.ArgumentParser) -> list[str]:
    actions = (action for action in parser._actions if isinstance(action.choices, dict))
    inner = [
        o
        for action in actions
        for each in dict(action.choices or {}).values()
        for o in _options(each)
    ]
    return re.findall(r"--[\w-]+", parser.format_usage()) + inner


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(prog="python -m bench", description="Compare neural operators on shared data.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        summary = command.__doc__
        command.add_arguments(subparsers.add_parser(name, help=summary, description=summary))
    name, *rest = arguments or ["--help"]
    if name in COMMANDS:
        known = [*_options(subparsers.choices[name]), "--help"]
        for option in (word.partition("=")[0] for word in rest if word.startswith("--")):
            if option not in [*known, "--"]:
                raise unknown("option", option, known)
    elif not name.startswith("-"):
        raise unknown("command", name, COMMANDS)
    return parser.parse_args([name, *rest])
