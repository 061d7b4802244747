"""PDEBench's five layouts."""

import math
from dataclasses import replace

import h5py
import numpy as np

from bench.datasets.errors import BadInput
from bench.datasets.readers.arrays import Stacked
from bench.datasets.readers.containers import Container
from bench.datasets.readers.recording import SPACE, Conventions, Recording, Variable, plain_values

FLAT = Conventions(test_first=True)
OLD_VERSION = "This looks like the version from before 2023, whose flux was twice too large"


def recognise(container: Container, name: str) -> Recording | None:
    if container.kind != "HDF5":
        return None
    root: h5py.File = container.arrays
    if "tensor" in root and "nu" in root and root["nu"].ndim > 1:
        return _darcy(root)
    if "tensor" in root and "x-coordinate" in root:
        return _scalar(root)
    if all(key in root for key in ("density", "pressure", "Vx", "x-coordinate")):
        return _compressible(root, name)
    if all(key in root for key in ("velocity", "particles", "force")):
        return _incompressible(root)
    groups = sorted(filter(str.isdecimal, root), key=int)
    return _grouped(root, groups) if groups and f"{groups[0]}/grid/x" in root else None


def _scalar(root: h5py.File) -> Recording:
    if "y-coordinate" in root:
        raise BadInput("looks like PDEBench's Darcy flow, but lacks the coefficient `nu`")
    tensor, parameters = root["tensor"], plain_values(root.attrs)
    # A single run has no sample axis, and older generators put one for the device before it.
    field = Variable("u", tensor, "n" * (tensor.ndim - 2) + "tx")
    reacting = "rho" in parameters
    recording = Recording(
        layout="PDEBench 1D",
        fields=[field],
        times=root.get("t-coordinate"),
        coordinates=[root["x-coordinate"]],
        periodic=True,
        homogeneous=True,
        conventions=replace(FLAT, input_frames=5) if reacting else replace(FLAT, time_stride=5),
        parameters=parameters,
    )
    if "Nu" in parameters and not reacting and root["x-coordinate"][0] < 0:
        return replace(recording, remarks=[f"{OLD_VERSION}: x starts below 0."])
    if (beta := parameters.get("beta")) and math.isclose(_speed(recording), 2 * beta, rel_tol=0.1):
        return replace(recording, remarks=[f"{OLD_VERSION}: it moves at twice beta."])
    return recording


def _speed(recording: Recording) -> float:
    """Return how fast the strongest mode moves between the first sample's first two frames."""
    metadata = recording.describe("")
    if len(metadata.times) < 2 or metadata.grid[0] < 4:
        return 0
    first, second = np.fft.rfft(recording.fields[0].read(range(1), range(2), 1, 1)[0, :, 0])
    mode = 1 + np.abs(first[1:]).argmax()
    turns = np.angle(first[mode] * second[mode].conj()) / (2 * math.pi * mode)
    return float(turns * metadata.volume / (metadata.times[1] - metadata.times[0] or math.inf))


def _darcy(root: h5py.File) -> Recording:
    tensor = root["tensor"]
    return Recording(
        layout="PDEBench Darcy",
        fields=[Variable("pressure", tensor, "ncxy" if tensor.ndim == 4 else "nxy")],
        constants=[Variable("nu", root["nu"], "nxy")],
        coordinates=_coordinates(root, "{}-coordinate"),
        conventions=FLAT,
        parameters=plain_values(root.attrs),
    )


def _compressible(root: h5py.File, name: str) -> Recording:
    coordinates = _coordinates(root, "{}-coordinate")
    space = SPACE[: len(coordinates)]
    axes = "n" * (root["density"].ndim - len(space) - 1) + "t" + space
    # Nothing in the file tells its boundaries.
    periodic = "_periodic" in name
    return Recording(
        layout="PDEBench compressible flow",
        fields=[
            Variable(k, root[k], axes) for k in ("density", "pressure", *(f"V{a}" for a in space))
        ],
        times=root.get("t-coordinate"),
        coordinates=coordinates,
        periodic=periodic,
        homogeneous=periodic,
        conventions=replace(FLAT, time_stride=5) if len(space) == 1 else FLAT,
        parameters=plain_values(root.attrs),
    )


def _grouped(root: h5py.File, groups: list[str]) -> Recording:
    first = root[groups[0]]
    coordinates = _coordinates(first, "grid/{}")
    samples = Stacked(lambda number: root[groups[number]]["data"], len(groups))
    return Recording(
        layout="PDEBench, one group for each sample",
        fields=[Variable("u", samples, f"nt{SPACE[: len(coordinates)]}c")],
        times=first.get("grid/t"),
        coordinates=coordinates,
    )


def _incompressible(root: h5py.File) -> Recording:
    def vector(name: str, axes: str) -> Variable:
        return Variable(name, root[name], axes, [f"{name}_x", f"{name}_y"])

    return Recording(
        layout="PDEBench incompressible flow",
        fields=[vector("velocity", "ntxyc"), Variable("particles", root["particles"], "ntxyc")],
        constants=[vector("force", "nxyc")],
        times=root.get("t"),
        conventions=Conventions(repeats_files=True),
    )


def _coordinates(group: h5py.Group, pattern: str) -> list[h5py.Dataset]:
    return [group[key] for axis in SPACE if (key := pattern.format(axis)) in group]
