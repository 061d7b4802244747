"""The state of a training that is under way, kept so that it can go on after any accident."""

import io
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from bench.store.files import write_bytes

SHORTEST_INTERVAL = 2.0
# A large model is saved less often, so that saving never takes more than this share of the time.
SAVING_SHARE = 0.02


class Checkpoint:
    """`origin` tells the parents' weights from those of another attempt."""

    def __init__(self, path: Path, origin: str) -> None:
        self.path, self.origin = path, origin
        self.remark = ""
        self._next = time.monotonic() + SHORTEST_INTERVAL

    def due(self) -> bool:
        return time.monotonic() >= self._next

    def save(self, state: dict[str, Any]) -> None:
        start, contents = time.monotonic(), io.BytesIO()
        torch.save(state | {"origin": self.origin}, contents)
        # On a full disk the last checkpoint stays, and there may be room again by the end.
        with suppress(OSError):
            write_bytes(self.path, contents.getbuffer())
        end = time.monotonic()
        self._next = end + max(SHORTEST_INTERVAL, (end - start) / SAVING_SHARE)

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            # torch writes each entry's CRC, but does not check it.
            with zipfile.ZipFile(self.path) as archive:
                for entry in archive.infolist():
                    archive.read(entry)
            state: dict[str, Any] = torch.load(self.path, "cpu", weights_only=True)
            origin = state["origin"]
        except Exception:
            self.remark = "its checkpoint was damaged, so it started over"
            return None
        if origin != self.origin:
            return None
        self.remark = f"resumed at step {state['step']:,}"
        return state
