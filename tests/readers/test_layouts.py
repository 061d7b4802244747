import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from bench import BadInput, load_dataset
from bench.datasets.collection import Collection
from bench.datasets.readers.arrays import Deferred
from tests import files
from tests.files import coded


def remarks(path):
    return " ".join(Collection.open([str(path)]).remarks)


def test_pdebench_1d_by_content_with_its_extra_time_dropped_before_striding(tmp_path):
    fields = coded(5, 11, 1, 12)
    path = files.pdebench_1d(tmp_path / "misnamed.npz", fields[:, :, 0], {"Nu": 0.01})
    data = load_dataset(path, 3, stride=4, time_stride=5)
    assert_array_equal(data.fields, fields[:3, ::5, :, ::4])
    assert_allclose(data.times, [0, 0.05, 0.1])
    assert_allclose(data.coordinates[0], [1 / 24, 9 / 24, 17 / 24], rtol=1e-6)
    assert (data.periodic, data.source) == (True, "file misnamed.npz (PDEBench 1D)")
    assert len(load_dataset(path).times) == 11
    assert not load_dataset(path, stride=5).periodic


@pytest.mark.parametrize("leading", [(), (1, 6), (2, 3)])
def test_pdebench_1d_without_a_sample_axis_or_with_one_for_the_device(tmp_path, leading):
    fields = coded(int(np.prod(leading)), 4, 1, 10)
    path = files.pdebench_1d(tmp_path / "a.hdf5", fields.reshape(*leading, 4, 10))
    assert_array_equal(load_dataset(path).fields, fields)


@pytest.mark.parametrize(("speed", "old"), [(0.4, False), (0.8, True)])
def test_the_old_advection_files_are_told_by_their_speed(tmp_path, speed, old):
    fields = np.sin(6 * np.pi * (files.centres(64) - speed * 0.01 * np.arange(5)[:, None]))
    path = files.pdebench_1d(tmp_path / "a.hdf5", fields[None], {"beta": 0.4})
    assert ("before 2023" in remarks(path)) == old


@pytest.mark.parametrize(("start", "old"), [(0, False), (-1, True)])
def test_the_old_burgers_files_are_told_by_their_domain(tmp_path, start, old):
    path = files.pdebench_1d(tmp_path / "a.hdf5", coded(2, 3, 1, 8)[:, :, 0], {"Nu": 0.1}, start)
    assert ("before 2023" in remarks(path)) == old


@pytest.mark.parametrize("dummy_axis", [True, False])
def test_pdebench_darcy_maps_the_coefficient_to_the_solution(tmp_path, dummy_axis):
    both = coded(4, 1, 2, 6, 9)
    arrays = {"tensor": both[:, :, 0] if dummy_axis else both[:, 0, 0], "nu": both[:, 0, 1]}
    arrays |= {"x-coordinate": files.centres(6), "y-coordinate": files.centres(9)}
    data = load_dataset(files.hdf5(tmp_path / "d.hdf5", arrays | {"t-coordinate": np.arange(10)}))
    assert_array_equal(data.fields, both[:, :, :1])
    assert_array_equal(data.constants, both[:, 0, 1:])
    assert (data.steady, data.periodic) == (True, False)


@pytest.mark.parametrize("grid", [(10,), (6, 10), (4, 6, 10)])
@pytest.mark.parametrize("boundary", ["periodic", "trans"])
def test_pdebench_compressible_flow_keeps_the_authors_channel_order(tmp_path, grid, boundary):
    fields = coded(3, 5, 2 + len(grid), *grid)
    data = load_dataset(
        files.pdebench_flow(tmp_path / f"CFD_{boundary}_Train.hdf5", fields), stride=2
    )
    assert_array_equal(data.fields, fields[..., *[slice(None, None, 2)] * len(grid)])
    assert data.channels == ("density", "pressure", "Vx", "Vy", "Vz")[: 2 + len(grid)]
    assert (len(data.times), data.periodic) == (5, boundary == "periodic")


def test_a_shock_tube_is_one_sample_in_float64(tmp_path):
    density = coded(1, 7, 1, 12)[0, :, 0].astype(float)
    arrays = {"density": density, "pressure": 1 + 0 * density, "Vx": 0 * density}
    arrays |= {"x-coordinate": files.centres(12), "t-coordinate": np.arange(8.0)}
    fields = load_dataset(files.hdf5(tmp_path / "Sod6.hdf5", arrays)).fields
    assert fields.dtype == np.float32
    assert_array_equal(fields[0], np.stack([density, 1 + 0 * density, 0 * density], axis=1))


@pytest.mark.parametrize(("channels", "grid"), [(1, (10,)), (2, (6, 10))])
def test_pdebench_groups_have_their_channels_last_and_a_config_that_lies(tmp_path, channels, grid):
    fields = coded(12, 5, channels, *grid)
    data = load_dataset(files.pdebench_groups(tmp_path / "g.h5", fields), time_stride=2)
    assert_array_equal(data.fields, fields[:, ::2])
    assert_allclose(data.times, [0, 0.1, 0.2])
    assert (data.periodic, data.volume) == (False, pytest.approx(2 ** len(grid)))


def test_pdebench_incompressible_flow_has_a_constant_force_and_repeated_files(tmp_path):
    fields, force = coded(8, 5, 3, 6, 10), -coded(8, 1, 2, 6, 10)[:, 0]
    for number, start in {2: 0, 10: 4, 11: 4}.items():
        part = slice(start, start + 4)
        files.pdebench_incompressible(tmp_path / f"ns-{number}.h5", fields[part], force[part])
    data = load_dataset(tmp_path)
    assert_array_equal(data.fields, fields)
    assert_array_equal(data.constants, force)
    assert data.channels == ("velocity_x", "velocity_y", "particles")
    assert_allclose(data.times, 0.005 * np.arange(5))


@pytest.mark.parametrize("tensor_axes", [(2, 2), (4,)])
@pytest.mark.parametrize("constant_axis", [(), (1,)])
def test_the_well_orders_channels_by_rank_and_fills_absent_axes(
    tmp_path, tensor_axes, constant_axis
):
    fields, walls = coded(3, 5, 8, 6, 10), -coded(3, 1, 1, 6, 10)[:, 0, 0]
    last, profile = np.moveaxis(fields, 2, -1), np.arange(6.0)
    along_x = {"sample_varying": False, "time_varying": False, "dim_varying": [True, False]}
    groups = {
        0: {
            "pressure": (last[..., 0], {}),
            "walls": (walls, {"time_varying": False}),
            "density": (last[..., 1], {}),
            "profile": (profile.reshape(6, *constant_axis), along_x),
        },
        1: {"velocity": (last[..., 2:4], {})},
        2: {"stress": (last[..., 4:].reshape(3, 5, 6, 10, *tensor_axes), {})},
    }
    data = load_dataset(files.the_well(tmp_path / "w.hdf5", groups, 5, (6, 10)), stride=2)
    assert_array_equal(data.fields, fields[..., ::2, ::2])
    assert_array_equal(data.constants[:, 0], walls[:, ::2, ::2])
    assert_array_equal(data.constants[:, 1], np.broadcast_to(profile[::2, None], (3, 3, 5)))
    assert data.channels[:5] == ("pressure", "density", "velocity_x", "velocity_y", "stress_xx")
    assert (data.constant_channels, data.periodic) == (("walls", "profile"), True)
    assert_allclose(data.coordinates[1], files.centres(10)[::2] ** 2)


def test_the_wells_folders_give_the_splits_and_its_files_may_differ_in_length(tmp_path):
    fields = coded(10, 7, 1, 6, 10)
    parts = {"train/a": (0, 2, 7), "train/b": (2, 7, 5), "valid/a": (7, 8, 7), "test/a": (8, 10, 7)}
    for name, (start, stop, frames) in parts.items():
        groups = {0: {"u": (fields[start:stop, :frames, 0], {})}}
        files.the_well(
            tmp_path / f"data/{name}.hdf5", groups, frames, (6, 10), ("periodic", "Wall")
        )
    (tmp_path / "stats.yaml").write_text("mean: {u: 0}")
    assert_array_equal(load_dataset(tmp_path, split="train").fields, fields[:7, :5])
    assert_array_equal(load_dataset(tmp_path / "data", split="validation").fields, fields[7:8])
    assert_array_equal(load_dataset(tmp_path, split="test").fields, fields[8:])
    assert not load_dataset(tmp_path).periodic


WRITERS = {
    "v5": lambda path, arrays: savemat(path, arrays) or path,
    "v5 compressed": lambda path, arrays: savemat(path, arrays, do_compression=True) or path,
    "v7.3": files.matlab_73,
    "v7.3 that says 7.0": lambda path, arrays: files.matlab_73(
        path, arrays, b"MATLAB 7.0 MAT-file"
    ),
}
matlab = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)


@matlab
def test_fno_navier_stokes_has_time_last_and_starts_at_one(tmp_path, write):
    fields = coded(4, 5, 1, 6, 10)
    arrays = {
        "u": np.moveaxis(fields[:, :, 0], 1, -1),
        "a": -fields[:, 0, 0],
        "t": np.arange(1.0, 6),
    }
    data = load_dataset(write(tmp_path / "ns_T30.mat", arrays), 3, stride=2)
    assert_array_equal(data.fields, fields[:3, ..., ::2, ::2])
    assert (list(data.times), data.periodic) == ([1, 2, 3, 4, 5], True)


@matlab
def test_fno_burgers_is_two_frames_or_the_generators_trajectory(tmp_path, write):
    fields = coded(4, 3, 1, 10)
    arrays = {"a": fields[:, 0, 0], "u": fields[:, 1, 0], "a_x": np.ones((4, 9))}
    assert_array_equal(load_dataset(write(tmp_path / "a.mat", arrays)).fields, fields[:, :2])
    arrays = {"input": fields[:, 0, 0], "output": fields[:, :, 0]}
    assert_array_equal(load_dataset(write(tmp_path / "b.mat", arrays)).fields, fields)


@matlab
def test_fno_darcy_may_hold_bytes(tmp_path, write):
    solution = coded(4, 1, 1, 11, 6)
    coefficient = np.where(solution[:, 0] % 3, 12, 3).astype(np.uint8)
    arrays = {"sol": solution[:, 0, 0], "coeff": coefficient[:, 0], "Kcoeff": np.ones((4, 11, 6))}
    data = load_dataset(write(tmp_path / "d.mat", arrays), stride=5)
    assert_array_equal(data.fields, solution[..., ::5, ::5])
    assert_array_equal(data.constants - 4, coefficient[..., ::5, ::5] - 4.0)


def test_only_the_needed_variables_of_a_version_5_file_are_loaded(tmp_path, monkeypatch):
    loaded, real = set(), Deferred.__getitem__
    monkeypatch.setattr(Deferred, "__getitem__", lambda a, i: loaded.add(a.name) or real(a, i))
    savemat(tmp_path / "d.mat", dict.fromkeys(["sol", "coeff", "Kcoeff"], np.ones((2, 3, 4))))
    load_dataset(tmp_path / "d.mat")
    assert loaded == {"sol", "coeff"}


def test_neuraloperator_darcy_is_boolean_and_is_strided_along_both_axes(tmp_path):
    solution = torch.from_numpy(coded(4, 1, 1, 10, 6)).transpose(3, 4)
    torch.save({"x": solution[:, 0, 0] % 3 > 0, "y": -solution[:, 0, 0]}, tmp_path / "d.pt")
    data = load_dataset(tmp_path / "d.pt", stride=2)
    assert_array_equal(data.fields, -solution[..., ::2, ::2])
    assert_array_equal(data.constants, solution[:, 0, :, ::2, ::2] % 3 > 0)


@pytest.mark.parametrize("keys", [("x", "y"), ("input", "output")])
def test_neuraloperator_burgers_is_a_view_of_a_larger_storage(tmp_path, keys):
    fields = torch.from_numpy(coded(12, 7, 1, 6)).double()[8:]
    arrays = dict(zip(keys, (fields[:, 0, 0], fields[:, :, 0]), strict=True))
    torch.save(arrays | {"visc": torch.ones(1, 1)}, tmp_path / "b.pt")
    assert_array_equal(load_dataset(tmp_path / "b.pt").fields, fields)


@pytest.mark.parametrize("shapes", [((4, 6), (4, 3, 6)), ((4, 1, 6), (4, 1, 6))])
def test_an_axis_that_may_be_a_channel_is_not_taken_for_time_or_space(tmp_path, shapes):
    torch.save({"x": torch.rand(shapes[0]), "y": torch.rand(shapes[1])}, tmp_path / "b.pt")
    with pytest.raises(BadInput, match="--key"):
        load_dataset(tmp_path / "b.pt")


PLAIN = {
    "npy": lambda path, values: np.save(path, values),
    "npy by columns": lambda path, values: np.save(path, np.asfortranarray(values)),
    "npy big-endian": lambda path, values: np.save(path, values.astype(">f8")),
    "npz": lambda path, values: np.savez(path, u=values, x=np.arange(3)),
    "npz compressed": lambda path, values: np.savez_compressed(path, u=values),
    "hdf5": lambda path, values: files.hdf5(path, {"run/u": values, "dt": 0.1}),
    "pt": lambda path, values: torch.save(torch.from_numpy(values.copy()), path),
    "mat": lambda path, values: savemat(path, {"u": values}),
    "mat 7.3": lambda path, values: files.matlab_73(path, {"u": values}),
}


@pytest.mark.parametrize("kind", PLAIN)
@given(
    order=st.permutations(range(5)),
    samples=st.integers(1, 4),
    stride=st.integers(1, 3),
    time_stride=st.integers(1, 3),
)
def test_plain_arrays_in_any_order_of_axes(
    tmp_path_factory, kind, order, samples, stride, time_stride
):
    fields = coded(4, 5, 2, 6, 7)
    path = tmp_path_factory.mktemp("plain") / f"data.{kind[:3]}"
    PLAIN[kind](path, fields.transpose(order))
    axes = "".join("ntcxy"[axis] for axis in order)
    data = load_dataset(path, samples, axes=axes, stride=stride, time_stride=time_stride)
    assert_array_equal(data.fields, fields[:samples, ::time_stride, :, ::stride, ::stride])
    assert not data.periodic


@pytest.mark.parametrize(
    "axes", ["NTHW", "n,t,x,y", "(N, T, H, W)", "samples time height width", "btxy"]
)
def test_axes_as_users_type_them(tmp_path, axes):
    fields = coded(2, 3, 1, 4, 5)
    np.save(tmp_path / "u.npy", fields[:, :, 0])
    assert_array_equal(load_dataset(tmp_path / "u.npy", axes=axes).fields, fields)


def test_several_keys_are_channels_and_inputs_may_be_shared_by_all_samples(tmp_path):
    fields, depth = coded(3, 4, 2, 5), np.arange(5.0)
    path = tmp_path / "a.npz"
    np.savez(path, u=fields[:, :, 0], v=fields[:, :, 1], start=fields[:, 0, 0], depth=depth)
    data = load_dataset(path, key="v,u", input_key=["start", "depth:x"], axes="ntx", periodic=True)
    assert_array_equal(data.fields, fields[:, :, ::-1])
    assert_array_equal(data.constants[:, 1], np.tile(depth, (3, 1)))
    assert (data.channels, data.constant_channels, data.periodic) == (
        ("v", "u"),
        ("start", "depth"),
        True,
    )
