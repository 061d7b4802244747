"""The Well's HDF5 files."""

from itertools import product

import h5py

from bench.datasets.errors import BadInput
from bench.datasets.readers.containers import Container
from bench.datasets.readers.recording import (
    SPACE,
    Conventions,
    Recording,
    Variable,
    plain_values,
    texts,
)


def recognise(container: Container, name: str) -> Recording | None:
    root: h5py.File = container.arrays
    if container.kind != "HDF5" or "dimensions" not in root or "t0_fields" not in root:
        return None
    dimensions = root["dimensions"]
    directions = texts(dimensions.attrs["spatial_dims"])
    variables = [
        _variable(key, group[key], rank, directions)
        for rank in range(3)
        if (group := root.get(f"t{rank}_fields")) is not None
        for key in texts(group.attrs.get("field_names", list(group)))
    ]
    if not any("t" in variable.axes for variable in variables):
        raise BadInput("has no field that varies in time")
    # An axis may be stored once for each sample.
    time, *axes = (
        axis[0] if (axis := dimensions[key]).ndim > 1 else axis for key in ("time", *directions)
    )
    named = texts(root.attrs.get("simulation_parameters", []))
    return Recording(
        layout="The Well",
        fields=[variable for variable in variables if "t" in variable.axes],
        constants=[variable for variable in variables if "t" not in variable.axes],
        times=time,
        coordinates=axes,
        periodic=_periodic(root, directions),
        conventions=Conventions(input_frames=4),
        parameters={key: v for key, v in plain_values(root.attrs).items() if key in named},
    )


def _variable(name: str, stored: h5py.Dataset, rank: int, directions: list[str]) -> Variable:
    flags, space = stored.attrs, SPACE[: len(directions)]
    leading = "n" * bool(flags.get("sample_varying", True)) + "t" * bool(
        flags.get("time_varying", True)
    )
    varying = flags.get("dim_varying", [True] * len(space))
    only_varying = "".join(axis for axis, kept in zip(space, varying, strict=True) if kept)
    components = ["_".join([name, "".join(c)]) for c in product(directions, repeat=rank) if c]
    # A constant direction has an axis of one point or none, and a tensor has one axis or two.
    folded = rank == 2 and stored.shape[-1] == len(components) > 1
    trailing = "c" * (rank - folded)
    full = stored.ndim == len(leading + space + trailing)
    return Variable(
        name, stored, leading + (space if full else only_varying) + trailing, components
    )


def _periodic(root: h5py.File, directions: list[str]) -> bool:
    kinds: dict[str, set[str]] = {direction: set() for direction in directions}
    for boundary in root.get("boundary_conditions", {}).values():
        for direction in texts(boundary.attrs["associated_dims"]):
            kinds.setdefault(direction, set()).update(
                map(str.lower, texts(boundary.attrs["bc_type"]))
            )
    return all(kinds[direction] == {"periodic"} for direction in directions)
