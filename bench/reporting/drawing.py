"""Draw a report's figures, on the spare cores too."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from loky import cpu_count

Figures = Mapping[Path, Callable[[], Any]]
"""By their path, without its suffix."""

FIGURES_PER_HELPER = 4


def files_of(figure: Path) -> list[Path]:
    return [figure.with_name(f"{figure.name}.{kind}") for kind in ("png", "pdf")]


@contextmanager
def drawing(figures: Figures) -> Iterator[None]:
    """Draw those that are missing. Helpers start at once, and this process joins in afterwards."""
    missing = [path for path in figures if not _drawn(path)]
    # A helper is forked, as loading a large run again would take longer than drawing it. That is
    # safe only on Linux, and with no other thread.
    may_fork = sys.platform == "linux" and threading.active_count() == 1
    count = may_fork * min(cpu_count() - 1, len(missing) // FIGURES_PER_HELPER)
    helpers = [
        multiprocessing.get_context("fork").Process(
            target=_help, args=(figures, missing[number::count], os.getpid()), daemon=True
        )
        for number in range(count)
    ]
    try:
        for helper in helpers:
            helper.start()
        yield
        for path in reversed(missing):
            _draw(figures, path)
    finally:
        for helper in filter(multiprocessing.process.BaseProcess.is_alive, helpers):
            helper.terminate()
            helper.join()


def _help(figures: Figures, paths: Sequence[Path], parent: int) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Whatever stops a helper, the parent draws what is left, and reports any error itself.
    with suppress(BaseException):
        for path in paths:
            if os.getppid() == parent:
                _draw(figures, path)
    os._exit(0)


def _draw(figures: Figures, path: Path) -> None:
    if not _drawn(path):
        from bench.reporting.figures.canvas import save

        save(figures[path], files_of(path))


def _drawn(path: Path) -> bool:
    return all(map(Path.exists, files_of(path)))
