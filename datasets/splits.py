"""From the paths that a user gives to training, validation and test samples."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.datasets.collection import Collection, require_alike
from bench.datasets.errors import BadInput
from bench.datasets.readers.access import file_name, is_remote
from bench.datasets.readers.plain import Hints

SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5", ".nc", ".mat", ".pt", ".pth", ".npy", ".npz")
SPLIT_NAMES = {"train": "train", "training": "train", "test": "test"} | dict.fromkeys(
    ("val", "valid", "validation"), "validation"
)
HELD_OUT_ONE_IN = 10


@dataclass(frozen=True, kw_only=True)
class Files:
    """Each entry is a file, a folder or an address. Each entry of `test` is a set of its own."""

    data: Sequence[str]
    validation: Sequence[str] = ()
    test: Sequence[str] = ()
    hints: Hints = Hints()

    def listing(self) -> dict[str, list[str]]:
        """Return the files of "train", and of each held-out set that the user keeps apart."""
        sets: dict[str, list[str]] = {}
        for path in self.data:
            for split, folder in (_split_folders(path) or {"train": path}).items():
                sets.setdefault(split, []).extend(_files_in(folder))
        _refuse_mixed_splits(sets["train"])
        if self.validation:
            sets["validation"] = [file for path in self.validation for file in _files_in(path)]
        for number, path in enumerate(self.test, start=1):
            name = Path(file_name(path)).stem if number > 1 else "test"
            name = name if "test" in name else f"test_{name}"
            sets[f"{name}_{number}" if number > 1 and name in sets else name] = _files_in(path)
        return sets

    def open(self) -> dict[str, Collection]:
        sets = {name: Collection.open(files, self.hints) for name, files in self.listing().items()}
        for collection in sets.values():
            require_alike(sets["train"].members[0], collection.members[0], same_grid=False)
        return sets


def complete(sets: dict[str, Collection]) -> dict[str, Collection]:
    """Take the test set, then the validation set, out of the training set if they are missing."""
    rest, found = sets["train"], dict(sets)
    missing = [split for split in ("test", "validation") if split not in sets]
    if rest.samples <= len(missing):
        raise BadInput(
            f"{rest.path}: has too few samples ({rest.samples}) to train on some and hold out "
            "others; give more files, or --validation-data and --test-data"
        )
    for split in missing:
        found[split], rest = _hold_out(rest, first=split == "test" and rest.conventions.test_first)
    return {name: found[name] for name in ("validation", "test")} | found | {"train": rest}


def _hold_out(pool: Collection, *, first: bool) -> tuple[Collection, Collection]:
    """Return a tenth of the samples, unshuffled, and the rest.

    Sample i of each file in a family may start from the same state, so files are split alike.
    """
    shortest = min(len(member.samples) for member in pool.members)
    if shortest < HELD_OUT_ONE_IN - 1:
        total = pool.samples
        count = max(1, total // HELD_OUT_ONE_IN)
        cut = count if first else total - count
        before, after = pool.part(0, cut), pool.part(cut, total)
    else:
        count = max(1, shortest // HELD_OUT_ONE_IN)
        cut = count if first else -count
        before = pool.keeping([member.samples[:cut] for member in pool.members])
        after = pool.keeping([member.samples[cut:] for member in pool.members])
    return (before, after) if first else (after, before)


def _split_folders(path: str) -> dict[str, str]:
    if not is_remote(path):
        for root in (Path(path).expanduser() / below for below in ("", "data")):
            folders = {SPLIT_NAMES.get(f.name.lower(), ""): str(f) for f in sorted(root.glob("*/"))}
            if "train" in folders:
                return {split: folder for split, folder in folders.items() if split}
    return {}


def _files_in(path: str) -> list[str]:
    if is_remote(path):
        return [path]
    if not (folder := Path(path).expanduser()).is_dir():
        if not folder.exists():
            raise BadInput(f"{path}: No such file or folder")
        return [str(folder)]
    files = [f for f in folder.glob("[!.]*") if f.suffix.lower() in SUFFIXES and f.is_file()]
    if not files:
        raise BadInput(f"{path}: has no data files ({', '.join(SUFFIXES)})")
    return sorted(map(str, files), key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))


def _refuse_mixed_splits(files: Sequence[str]) -> None:
    named = {
        SPLIT_NAMES[word]: file
        for file in reversed(files)
        for word in re.findall("[a-z]+", file_name(file).lower())
        if word in SPLIT_NAMES
    }
    if len(set(named.values())) > 1:
        options = {"train": "--data", "validation": "--validation-data", "test": "--test-data"}
        given = " ".join(f"{options[split]} {named[split]}" for split in options if split in named)
        raise BadInput(f"these files are named as different splits; keep them apart: {given}")
