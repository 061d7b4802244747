"""The named arrays of a file. Its kind is told from its first bytes, never from its name."""

import pickle
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, Literal

import h5py
import numpy as np

from bench.datasets.errors import BadInput
from bench.datasets.readers.access import is_remote, opened
from bench.datasets.readers.arrays import Array, Deferred, Reversed, read_npy

HDF5 = b"\x89HDF\r\n\x1a\n"
MATLAB_NUMBERS = {"double", "single", "logical"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


@dataclass(frozen=True)
class Container:
    kind: Literal["HDF5", "MAT v5", "MAT v7.3", "npy", "npz", "pt"]
    arrays: Mapping[str, Any]
    """For HDF5 this is the file itself, with its groups and attributes."""

    def numbers(self) -> dict[str, Array]:
        """Return every array of numbers, by its full name."""
        names: list[str] = []
        if isinstance(self.arrays, h5py.Group):
            self.arrays.visit(names.append)
        found = {name: self.arrays[name] for name in names or self.arrays}
        return {
            name: array
            for name, array in found.items()
            if getattr(array, "shape", None) and array.dtype.kind in "biufc"
        }


@contextmanager
def open_container(location: str) -> Iterator[Container]:
    with opened(location) as file:
        head = file.read(4096)
        size = file.seek(0, 2)
        file.seek(0)
        if head.startswith(b"MATLAB") and head[124:128] in (b"\0\1IM", b"\1\0MI"):
            yield Container("MAT v5", _matlab_5(file))
        elif any(head.startswith(HDF5, offset) for offset in (0, 512, 1024, 2048)):
            with h5py.File(file if is_remote(location) else location, "r") as root:
                matlab = head.startswith(b"MATLAB")
                yield Container("MAT v7.3", _matlab_73(root)) if matlab else Container("HDF5", root)
        elif head.startswith(b"\x93NUMPY"):
            yield Container("npy", {"array": read_npy(file, size)})
        elif head.startswith(b"PK"):
            with zipfile.ZipFile(file) as archive:
                yield _unzipped(archive, location)
        else:
            raise BadInput(_instead(head))


def _instead(head: bytes) -> str:
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not head:
        return "is empty"
    if head.startswith(b"MATLAB"):
        return "is truncated or damaged: it has only the header of a .mat file"
    if head.startswith(b"\x80"):
        return "is a pickle, which could run code; save the arrays as .npz or with a recent torch"
    if text.startswith(b"<"):
        return "is a web page (HTML), not data; its download probably failed"
    if text.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the data; run `git lfs pull`"
    return "is not an HDF5, .mat, .pt, .npy or .npz file"


def _unzipped(archive: zipfile.ZipFile, location: str) -> Container:
    if any(name.endswith("data.pkl") for name in archive.namelist()):
        return Container("pt", _tensors(location))
    arrays = {
        member.filename.removesuffix(".npy"): read_npy(archive.open(member), member.file_size)
        for member in archive.infolist()
        if member.filename.endswith(".npy")
    }
    if not arrays:
        raise BadInput("is a zip archive with no arrays; unpack it first")
    return Container("npz", arrays)


def _tensors(location: str) -> dict[str, Any]:
    import torch

    if is_remote(location):
        raise BadInput("is a .pt file, which cannot be read in part; download it first")
    try:
        contents = torch.load(location, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise BadInput("holds pickled objects, which could run code; save only tensors") from None
    if not isinstance(contents, Mapping):
        listed = isinstance(contents, list | tuple)
        contents = dict(enumerate(contents)) if listed else {"array": contents}
    return {
        str(name): (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
        for name, value in contents.items()
        if isinstance(value, torch.Tensor)
    }


def _matlab_5(file: IO[bytes]) -> dict[str, Array]:
    from scipy.io import loadmat, whosmat

    def load(name: str) -> np.ndarray:
        return np.asarray(loadmat(file, variable_names=[name])[name])

    return {
        name: Deferred(name, shape, np.dtype(kind.replace("logical", "bool")), partial(load, name))
        for name, shape, kind in whosmat(file)
        if kind in MATLAB_NUMBERS
    }


def _matlab_73(root: h5py.File) -> dict[str, Array]:
    return {
        name: Reversed(stored)
        for name, stored in root.items()
        if isinstance(stored, h5py.Dataset)
        and np.bytes_(stored.attrs.get("MATLAB_class", "double")).decode() in MATLAB_NUMBERS
        and not stored.attrs.get("MATLAB_empty")
    }
