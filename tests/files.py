"""Small files in every layout, written from the layouts' descriptions.

A value tells its own place, so a swapped, shifted or reversed axis cannot go unseen.
"""

import h5py
import numpy as np


def coded(samples, frames, channels, *grid):
    """Return an array shaped (sample, time, channel, *space), with no two values alike."""
    shape = (samples, frames, channels, *grid)
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def centres(points, start=0.0, length=1.0):
    return (start + length * (np.arange(points) + 0.5) / points).astype(np.float32)


def hdf5(path, arrays, attributes=None, **options):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, **options)
        file.attrs.update(attributes or {})
    return path


def pdebench_1d(path, fields, attributes=None, start=0.0, step=0.01):
    """`fields` ends in (time, x). There is one time more than there are frames."""
    *_, frames, points = fields.shape
    axes = {
        "x-coordinate": centres(points, start, 1 - start),
        "t-coordinate": step * np.arange(frames + 1),
    }
    return hdf5(path, {"tensor": fields} | axes, attributes)


def pdebench_flow(path, fields):
    grid = fields.shape[3:]
    names = ["density", "pressure", "Vx", "Vy", "Vz"][: 2 + len(grid)]
    arrays = {name: fields[:, :, channel] for channel, name in enumerate(names)}
    arrays |= {f"{axis}-coordinate": centres(n) for axis, n in zip("xyz", grid, strict=False)}
    return hdf5(
        path, arrays | {"t-coordinate": 0.05 * np.arange(fields.shape[1] + 1)}, {"eta": 0.1}
    )


def pdebench_groups(path, fields):
    with h5py.File(path, "w") as file:
        for number, sample in reversed(list(enumerate(fields))):
            group = file.create_group(f"{number:04}")
            group.create_dataset("data", data=np.moveaxis(sample, 1, -1), compression="lzf")
            group["grid/t"] = 0.05 * np.arange(len(sample))
            for axis, points in zip("xy", sample.shape[2:], strict=False):
                group[f"grid/{axis}"] = centres(points, -1, 2)
            group.attrs["config"] = "sim: {xdim: 512, ydim: 512, tdim: 501}"
    return path


def pdebench_incompressible(path, fields, force):
    last = np.moveaxis(fields, 2, -1)
    times = np.tile(0.005 * np.arange(fields.shape[1]), (len(fields), 1))
    arrays = {"velocity": last[..., :2], "particles": last[..., 2:], "t": times}
    return hdf5(path, arrays | {"force": np.moveaxis(force, 1, -1)}, compression="lzf")


def the_well(path, groups, frames, grid, boundaries=("PERIODIC", "periodic")):
    """`groups` maps a rank to its fields, each an array with its attributes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.attrs.update(n_spatial_dims=2, simulation_parameters=["tcool"], tcool=0.03)
        dimensions = file.create_group("dimensions")
        dimensions.attrs["spatial_dims"] = ["x", "y"]
        dimensions.update(time=0.5 * np.arange(frames), x=centres(grid[0]), y=centres(grid[1]) ** 2)
        for rank in range(3):
            group, fields = file.create_group(f"t{rank}_fields"), groups.get(rank, {})
            group.attrs["field_names"] = np.array(list(fields), dtype=h5py.string_dtype())
            for name, (values, flags) in fields.items():
                group[name] = values
                usual = {"sample_varying": True, "time_varying": True, "dim_varying": [True, True]}
                group[name].attrs.update(usual | flags)
        # One boundary names its axis by a plain string, and one by a list.
        for kind, axes in zip(boundaries, ("x", ["y"]), strict=True):
            boundary = file.create_group(f"boundary_conditions/{axes[0]}_{kind}")
            boundary.attrs.update(bc_type=kind, associated_dims=axes)
    return path


def matlab_73(path, arrays, header=b"MATLAB 7.3 MAT-file"):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            file[name] = np.atleast_2d(values).T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
        file["#refs#/a"], file["nothing"] = np.ones((3, 3)), np.zeros(2, np.uint64)
        file["nothing"].attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_empty=1)
    with path.open("r+b") as file:
        file.write(header.ljust(124) + b"\0\2IM")
    return path


def waves(samples, frames, *grid, seed=0):
    """Return smooth fields that drift along the first axis, shaped (sample, time, *space)."""
    random = np.random.default_rng(seed)
    time, *space = np.meshgrid(np.arange(frames), *(np.arange(n) / n for n in grid), indexing="ij")
    size, phase = random.uniform(0.5, 2, (2, samples, *[1] * time.ndim))
    return (size * np.sin(2 * np.pi * (sum(space) - 0.03 * time) + 4 * phase)).astype(np.float32)
