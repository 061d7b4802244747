"""The container that every source of fields fills, and its HDF5 form."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import h5py
import numpy as np
from numpy.typing import NDArray

FORMAT_VERSION = 1
Split = Literal["train", "validation", "test"]


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Trajectories in physical units, with what is needed to interpret them."""

    name: str
    fields: NDArray[np.float32]
    """Shaped (sample, time, channel, *space)."""
    frame_spacing: float
    periodic: bool
    source: str
    """Where the numbers came from: the equation and solver settings, for generated data."""

    def write(self, path: Path) -> None:
        with h5py.File(path, "w") as file:
            file["fields"] = self.fields
            file.attrs.update(
                format_version=FORMAT_VERSION,
                name=self.name,
                frame_spacing=self.frame_spacing,
                periodic=self.periodic,
                source=self.source,
            )

    @classmethod
    def read(cls, path: Path) -> "Dataset":
        with h5py.File(path, "r") as file:
            return cls(
                name=file.attrs["name"],
                fields=file["fields"][:],
                frame_spacing=float(file.attrs["frame_spacing"]),
                periodic=bool(file.attrs["periodic"]),
                source=file.attrs["source"],
            )
