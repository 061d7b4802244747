"""Bad input, and how it is put to the user."""

import traceback
from collections.abc import Collection
from difflib import get_close_matches

from bench.fingerprint import LIBRARY_FOLDERS, PACKAGE


class BadInput(ValueError):
    """The request cannot be run. The message is one line that names the cause."""


def nearest(name: str, choices: Collection[str]) -> str:
    by_lower_case = {choice.lower(): choice for choice in choices}
    return by_lower_case[get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0)[0]]


def unknown(kind: str, name: str, choices: Collection[str]) -> BadInput:
    if not choices:
        return BadInput(f"unknown {kind} {name!r}; there are none to choose from")
    return BadInput(f"unknown {kind} {name!r}; the nearest is {nearest(name, choices)!r}")


def require(kind: str, name: str, choices: Collection[str]) -> str:
    if name not in choices:
        raise unknown(kind, name, choices)
    return name


def describe(error: BaseException) -> str:
    """Return the error in one line, placed in the user's own code if it passed through any."""
    message = " ".join(f"{type(error).__name__}: {error}".split())
    frames = traceback.extract_tb(error.__traceback__)
    ours = (*LIBRARY_FOLDERS, str(PACKAGE), "<frozen")
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    if isinstance(error, SyntaxError) or not theirs:
        return message
    return f"{message} ({theirs[-1].filename}, line {theirs[-1].lineno})"
