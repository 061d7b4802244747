"""The samples that a run takes from a user's files, copied into the cache and named by content.

Every value is so checked before any work, and jobs read one quick format that cannot change.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from bench.datasets.capacity import require_disk
from bench.datasets.collection import Collection, View
from bench.datasets.dataset import Block
from bench.datasets.readers import own_format
from bench.datasets.readers.access import version_of
from bench.errors import BadInput
from bench.fingerprint import digest, module_fingerprint
from bench.settings import DataSpec
from bench.store.data_cache import DISK_ADVICE, data_folder, data_path
from bench.store.files import write_text


@dataclass(frozen=True)
class Selection:
    collection: Collection
    view: View

    @property
    def samples(self) -> int:
        return self.collection.samples * self.view.windows

    @property
    def sample_bytes(self) -> int:
        return self.collection.describe(self.view).sample_bytes


def copy_samples(task: str, chosen: dict[str, Selection]) -> tuple[dict[str, DataSpec], list[str]]:
    """Return where each set now is, and remarks on samples that were left out."""
    members = [
        (m, selection) for selection in chosen.values() for m in selection.collection.members
    ]
    stamps = [version_of(member.location) for member, _ in members]
    choices = [(m.location, m.samples, s.view, s.collection.hints) for m, s in members]
    key = digest(task, repr([list(chosen), stamps, choices]), module_fingerprint(__name__))
    note = data_folder() / f"{key}.json"
    note.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(note.with_suffix(".lock")):
        specs = _remembered(note) if all(stamp["stamp"] for stamp in stamps) else None
        if specs is None:
            specs = _copy_all(task, chosen, note.with_suffix(".partial"))
            write_text(note, json.dumps([spec.model_dump() for spec in specs.values()]))
    left_out = {name: chosen[name].samples - spec.samples for name, spec in specs.items()}
    remarks = [
        f"{name}: {count:,} samples are left out, as they are also held out."
        for name, count in left_out.items()
        if count
    ]
    return {name: specs[name] for name in chosen}, remarks


def _remembered(note: Path) -> dict[str, DataSpec] | None:
    try:
        specs = [DataSpec(**values) for values in json.loads(note.read_bytes())]
    except (FileNotFoundError, ValueError):
        return None
    whole = all(data_path(spec).exists() for spec in specs)
    return {spec.evaluation: spec for spec in specs} if whole else None


def _copy_all(task: str, chosen: dict[str, Selection], temporary: Path) -> dict[str, DataSpec]:
    needed = sum(selection.samples * selection.sample_bytes for selection in chosen.values())
    what = f"{chosen['train'].collection.path}: a copy of the chosen samples"
    require_disk(needed, temporary.parent, what, DISK_ADVICE)
    specs, held_out = {}, set[bytes]()
    try:
        for name in sorted(chosen, key=lambda name: {"validation": 1, "train": 2}.get(name, 0)):
            selection, marks = chosen[name], list[bytes]()
            banned = frozenset(held_out if name in ("validation", "train") else ())
            metadata = selection.collection.describe(selection.view)
            own_format.write(temporary, metadata, _unseen(selection, banned, marks))
            if not marks:
                raise BadInput(f"{selection.collection.path}: every {name} sample is also held out")
            held_out.update(marks)
            specs[name] = DataSpec(
                name=task,
                split=name,
                evaluation=name,
                samples=len(marks),
                frames=len(metadata.times),
                code=digest(repr([len(metadata.times), metadata.grid, marks])),
                copied=True,
                sample_bytes=metadata.sample_bytes,
            )
            temporary.replace(data_path(specs[name]))
    finally:
        temporary.unlink(missing_ok=True)
    return specs


def _unseen(selection: Selection, banned: frozenset[bytes], marks: list[bytes]) -> Iterator[Block]:
    """Leave out the banned samples, and add a hash of each other one to `marks`."""
    for block in selection.collection.blocks(selection.view):
        kept = []
        for number, (fields, constants) in enumerate(zip(*block, strict=True)):
            mark = hashlib.sha256(fields.tobytes() + constants.tobytes()).digest()[:16]
            # Samples with nothing in them are alike by nature, not by a leak.
            if (
                mark not in banned
                or not np.ptp(fields.reshape(*fields.shape[:2], -1), (0, 2)).any()
            ):
                kept.append(number)
                marks.append(mark)
        yield Block(block.fields[kept], block.constants[kept])
