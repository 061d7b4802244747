"""A process that runs one call at a time on one thread. If it dies, no other is affected."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Self

from loky import BrokenProcessPool, ProcessPoolExecutor

from bench.errors import WorkFailed, describe
from bench.plugins import Additions
from bench.store.files import cache_folder

ENVIRONMENT = {
    # One thread makes results independent of how many jobs run at once, and is faster than
    # letting jobs compete for cores.
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc returns each large tensor to the system and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**31),
    # loky would take the memory kept that way for a leak, and restart the worker with a warning.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}
REPORT_SECONDS = 0.2
KILLED = "its process was killed, perhaps for lack of memory"

_parent: Connection
_last_report = 0.0


class Worker:
    def __init__(
        self, models: Iterable[str], tasks: Iterable[str] = (), gpu: str | None = None
    ) -> None:
        self._inbox, self._far_end = Pipe()
        self._steps = 0
        self._pool = ProcessPoolExecutor(
            max_workers=1,
            initializer=_start,
            initargs=(self._far_end, Additions.of(models, tasks)),
            env=variables() | ({} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu}),
        )

    def submit[Result](self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        self.steps_done()
        self._steps = 0
        future: Future[Result] = Future()
        try:
            with _ctrl_c_held_back():
                future = self._pool.submit(function, *arguments)
        except BrokenProcessPool as error:
            # It was killed while it had nothing to do.
            future.set_exception(error)
        return future

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        try:
            result: Result = self.submit(_described, function, *arguments).result()
        except BrokenProcessPool:
            raise WorkFailed(KILLED) from None
        return result

    def steps_done(self) -> int:
        """Return what the running call last passed to `report_progress`."""
        while self._inbox.poll():
            self._steps = self._inbox.recv()
        return self._steps

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def variables() -> dict[str, str]:
    """Return what must be in a job's environment before its process starts."""
    return ENVIRONMENT | {"BENCH_CACHE": str(cache_folder())}


def prepare_process(additions: Additions) -> None:
    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    # Convolutions on CUDA default to a 10-bit mantissa, coarser than the errors measured here.
    torch.backends.cudnn.allow_tf32 = False
    additions.install()


def report_progress(steps: int) -> None:
    global _last_report
    if time.monotonic() - _last_report > REPORT_SECONDS:
        _last_report = time.monotonic()
        _parent.send(steps)


def _described[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    try:
        return function(*arguments)
    except Exception as error:
        raise WorkFailed(describe(error)) from error


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """A process started here inherits that, and so prints no traceback while it starts up."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start(parent: Connection, additions: Additions) -> None:
    global _parent
    _parent = parent
    # Ctrl-C reaches the whole process group; the parent decides what stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    prepare_process(additions)


def _exit_with_parent() -> None:
    with suppress(EOFError, OSError):
        _parent.recv()
    os._exit(1)
