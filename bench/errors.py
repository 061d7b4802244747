"""Bad input, and how it is put to the user."""

import errno
import re
import traceback
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from bench.datasets.errors import BadInput as BadInput
from bench.fingerprint import LIBRARY_FOLDERS, PACKAGE

DISK_FULL = "the disk is full. Finished jobs are kept: make room and repeat the command"


class Terminated(KeyboardInterrupt):
    """SIGTERM, which stops a command as Ctrl-C does."""


class WorkFailed(RuntimeError):
    """Code raised an error in a worker. The message is one line that says where."""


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


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Put the file or key at fault in front of the message."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from None


def check_name(kind: str, name: str) -> None:
    if not name or name != name.strip() or not name.isprintable() or set(name) & set(",./\\"):
        raise BadInput(f"{name!r} cannot name a {kind}: leave out commas, dots and slashes")


def out_of_room(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def describe(error: BaseException) -> str:
    """Return the error in one line, placed in the user's own code if it passed through any."""
    message = " ".join(f"{type(error).__name__}: {error}".split())
    trace = traceback.extract_tb(error.__traceback__)
    # Best is the last line outside all libraries; next, the first in an installed plugin.
    frames = [f for f in trace if not Path(f.filename).is_relative_to(PACKAGE)]
    own = [f for f in frames if not f.filename.startswith((*LIBRARY_FOLDERS, "<frozen"))]
    installed = [f for f in frames if re.search(r"-packages[/\\](?!torch\b)", f.filename)]
    place = own[-1:] or installed[:1]
    if isinstance(error, SyntaxError) or not place:
        return message
    return f"{message} ({place[0].filename}, line {place[0].lineno})"
