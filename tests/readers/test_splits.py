import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench import BadInput, load_dataset
from bench.datasets.collection import Collection, View
from bench.datasets.readers.plain import Hints
from tests import files

SPLITS = ("test", "validation", "train")


def numbered(samples, start=0):
    return np.broadcast_to(np.arange(start, start + samples, 1.0)[:, None, None], (samples, 3, 8))


def members(path, **options):
    sets = (load_dataset(path, split=split, **options) for split in SPLITS)
    return [[int(number) for number in data.fields[:, 0, 0, 0]] for data in sets]


def test_pdebench_tests_on_the_first_tenth_of_a_flat_file(tmp_path):
    test, validation, train = members(files.pdebench_1d(tmp_path / "a.hdf5", numbered(39)))
    assert (test, train, validation) == ([0, 1, 2], [*range(3, 36)], [36, 37, 38])


def test_pdebench_tests_on_the_last_tenth_of_its_groups(tmp_path):
    test, validation, train = members(
        files.pdebench_groups(tmp_path / "a.h5", numbered(20)[:, :, None])
    )
    assert (train, validation, test) == ([*range(17)], [17], [18, 19])


def test_files_of_one_family_are_split_by_index(tmp_path):
    for start in (0, 100):
        files.pdebench_1d(tmp_path / f"beta{start}.hdf5", numbered(20, start))
    test, validation, _ = members(tmp_path)
    assert (test, validation) == ([0, 1, 100, 101], [19, 119])


@given(st.lists(st.integers(1, 25), min_size=1, max_size=4).filter(lambda sizes: sum(sizes) > 2))
def test_every_sample_is_in_exactly_one_split(tmp_path_factory, sizes):
    folder = tmp_path_factory.mktemp("split")
    for number, size in enumerate(sizes):
        np.save(folder / f"{number}.npy", numbered(size, sum(sizes[:number])))
    splits = members(folder, axes="ntx")
    assert all(splits)
    assert sorted(number for split in splits for number in split) == [*range(sum(sizes))]


def test_a_folder_of_single_trajectories_is_read_in_natural_order(tmp_path):
    for number, sample in enumerate(numbered(12)):
        np.save(tmp_path / f"run{number}.npy", sample)
    (tmp_path / "README.txt").write_text("Twelve runs")
    (tmp_path / "._run1.npy").write_bytes(b"\0\5\x16\7")
    assert list(load_dataset(tmp_path, axes="tx").fields[:, 0, 0, 0]) == [*range(12)]


def test_a_limit_takes_samples_from_every_file(tmp_path):
    paths = [files.pdebench_1d(tmp_path / f"{n}.hdf5", numbered(n)) for n in (9, 2, 7)]
    chosen = Collection.open(list(map(str, paths))).evenly(11)
    assert [len(member.samples) for member in chosen.members] == [4, 2, 5]


def test_windows_cut_each_trajectory_end_to_end(tmp_path):
    fields = files.coded(2, 14, 1, 8)
    np.save(tmp_path / "u.npy", fields)
    whole = Collection.open([str(tmp_path / "u.npy")], Hints(axes="ntcx"))
    cut = whole.load(View(frames=range(1, 6, 2), windows=2)).fields
    np.testing.assert_array_equal(cut, fields[:, 1:13:2].reshape(4, 3, 1, 8))


def test_files_named_as_different_splits_are_never_pooled(tmp_path):
    for name in ("darcy_train_16", "darcy_test_16"):
        np.save(tmp_path / f"{name}.npy", numbered(4))
    with pytest.raises(BadInput, match=r"--data \S+train_16.npy --test-data \S+test_16.npy"):
        load_dataset(tmp_path, axes="ntx")
