"""Our own HDF5 file: what `data generate` writes, and what the cache holds."""

from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np

from bench.datasets.dataset import BLOCK_BYTES, Block, Metadata
from bench.datasets.errors import BadInput
from bench.datasets.readers.containers import Container
from bench.datasets.readers.recording import SPACE, Recording, Variable, texts

FORMAT_VERSION = 2
FLAGS = ("periodic", "homogeneous", "masked")


def write(path: Path, metadata: Metadata, blocks: Iterable[Block]) -> None:
    # On a full disk HDF5 crashes the process, unless Python writes the bytes and no chunk waits.
    with path.open("w+b") as stream, h5py.File(stream, "w", rdcc_nbytes=0) as file:
        arrays = [_growing(file, *named) for named in metadata.empty(0)._asdict().items()]
        for block in blocks:
            for array, values in zip(arrays, block, strict=True):
                array.resize(len(array) + len(values), axis=0)
                array[len(array) - len(values) :] = values
        file["times"] = metadata.times
        for axis, coordinates in zip(SPACE, metadata.coordinates, strict=False):
            file[axis] = coordinates
        for array, names in zip(
            arrays, (metadata.channels, metadata.constant_channels), strict=True
        ):
            array.attrs["channels"] = np.array(names, dtype=h5py.string_dtype())
        named = ("name", "source", "frame_spacing", *FLAGS)
        file.attrs.update({key: getattr(metadata, key) for key in named})
        file.attrs["format_version"] = FORMAT_VERSION


def recognise(container: Container, name: str) -> Recording | None:
    root: h5py.File = container.arrays
    if container.kind != "HDF5" or not {"format_version", "frame_spacing"} <= set(root.attrs):
        return None
    if root.attrs["format_version"] > FORMAT_VERSION:
        raise BadInput("was written by a newer operator-bench; upgrade to open it")
    fields, constants = root["fields"], root.get("constants")
    space = SPACE[: fields.ndim - 3]

    def variable(key: str, axes: str) -> Variable:
        return Variable(key, root[key], axes + space, texts(root[key].attrs.get("channels", "u")))

    # Version 1 stored only the fields, their spacing in time, the source and `periodic`.
    return Recording(
        layout="operator-bench",
        fields=[variable("fields", "ntc")],
        constants=[variable("constants", "nc")] if constants is not None and constants.size else [],
        times=root.get("times", root.attrs["frame_spacing"] * np.arange(fields.shape[1])),
        coordinates=[root[axis] for axis in space if axis in root],
        periodic=bool(root.attrs["periodic"]),
        homogeneous=bool(root.attrs.get("homogeneous")),
        masked=bool(root.attrs.get("masked")),
        source=root.attrs["source"],
    )


def _growing(file: h5py.File, name: str, like: np.ndarray) -> h5py.Dataset:
    """A chunk is a sample, so that training can read any one alone; or a frame of a large one."""
    chunk = [1, *(max(1, length) for length in like.shape[1:])]
    if like.itemsize * np.prod(chunk) > BLOCK_BYTES:
        chunk[1] = 1
    unlimited = [None] * like.ndim
    return file.create_dataset(
        name, like.shape, like.dtype, chunks=tuple(chunk), maxshape=unlimited
    )
