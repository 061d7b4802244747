import pickle
import zipfile
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import psutil
import pytest
import torch
from scipy.io import savemat

from bench import BadInput, load_dataset
from bench.cli import main
from tests import files

FIELDS = files.waves(20, 12, 16)
WHOLE = {
    "a.hdf5": lambda path: files.pdebench_1d(path, FIELDS),
    "a.npy": lambda path: np.save(path, FIELDS),
    "a.npz": lambda path: np.savez(path, u=FIELDS),
    "a.pt": lambda path: torch.save(torch.from_numpy(FIELDS), path),
    "v5.mat": lambda path: savemat(path, {"u": FIELDS}),
    "v7.mat": lambda path: savemat(path, {"u": FIELDS}, do_compression=True),
    "v73.mat": lambda path: files.matlab_73(path, {"u": FIELDS}),
}


class Trap:
    """Unpickling it leaves a file behind."""

    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.fixture
def refusal(capsys, tmp_path, monkeypatch):
    """Return the one line with which a run on the file is refused."""
    monkeypatch.chdir(tmp_path)

    def refuse(name, options=""):
        before = set(tmp_path.iterdir())
        assert main(["run", "--data", name, "--profile", "smoke", *options.split()]) == 2
        printed = capsys.readouterr()
        assert (printed.err.count("\n"), printed.out) == (1, "")
        assert name in printed.err
        assert set(tmp_path.iterdir()) == before
        return printed.err

    return refuse


@pytest.mark.parametrize("name", WHOLE)
@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_truncated_file(refusal, tmp_path, name, share):
    WHOLE[name](path := tmp_path / name)
    contents = path.read_bytes()
    path.write_bytes(contents[: max(140, int(share * len(contents)))])
    assert "truncated" in refusal(name, "--axes ntx" * (name != "a.hdf5"))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\n<!DOCTYPE html><html>Quota exceeded", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"1,2,3\n4,5,6\n", "not an HDF5"),
        (pickle.dumps(Trap()), "pickle"),
        (pickle.dumps(Trap(), protocol=0), "not an HDF5"),
    ],
)
def test_something_else_saved_as_data(refusal, tmp_path, contents, message):
    (tmp_path / "data.hdf5").write_bytes(contents)
    assert message in refusal("data.hdf5")


def test_pickles_inside_files_are_never_run(refusal, tmp_path):
    torch.save({"x": Trap()}, tmp_path / "a.pt")
    np.save(tmp_path / "a.npy", np.array([Trap()]))
    np.savez(tmp_path / "a.npz", u=np.array([Trap()]))
    for name in ("a.pt", "a.npy", "a.npz"):
        assert "pickled" in refusal(name)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e300])
@pytest.mark.parametrize("sample", [0, 7, 19])
def test_a_value_that_is_not_finite_is_placed(refusal, tmp_path, value, sample):
    fields = FIELDS.astype(float)
    fields[sample, 9, 4] = value
    files.pdebench_1d(tmp_path / "a.hdf5", fields)
    message = refusal("a.hdf5")
    assert f"sample {sample} of u" in message
    assert "frame 9" in message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            "",
            "holds u (20, 12, 16), a (20, 16), z (20, 12, 16); name what to predict, as in --key u",
        ),
        ("--key u", "add --axes ntx or --axes nxt or --axes nxy"),
        ("--key w --axes ntx", "has no array 'w'"),
        ("--key u --axes ntxy", "does not fit the axes ntxy"),
        ("--key u --axes nqx", "should be n (sample)"),
        ("--key u --axes nxy", "name the inputs with --input-key"),
        ("--key u --input-key a --axes nxy", "--input-key a:AXES"),
        ("--key u --input-key a:xn --axes ntx", "differ in their samples: u has 20, a has 16"),
        ("--key u --input-key u --axes nxy", "named twice"),
        ("--key z --axes ntx", "not real numbers"),
        ("--key u --axes ntx --set data.output_frames=12", "too few frames (12)"),
        ("--key u --axes ntx --set data.samples=18", "that split has 17"),
        ("--key u --axes ntx --set data.stride=16", "stride 16 is too long"),
        ("--key a --axes tx", "too few samples (1)"),
        ("--key u --axes ntx --test-data a.npz --validation-data a.npz", "also held out"),
    ],
)
def test_options_that_do_not_fit_the_file(refusal, tmp_path, options, message):
    np.savez(tmp_path / "a.npz", u=FIELDS, a=FIELDS[:, 0], z=1j * FIELDS)
    assert message in refusal("a.npz", options)


def test_files_that_do_not_fit_each_other(refusal, tmp_path):
    files.pdebench_1d(tmp_path / "a.hdf5", FIELDS)
    files.pdebench_1d(tmp_path / "coarse.hdf5", FIELDS[..., ::2])
    files.pdebench_1d(tmp_path / "slow.hdf5", FIELDS, step=0.02)
    assert "in its grid: (8,) against (16,)" in refusal("a.hdf5", "--data coarse.hdf5")
    assert "frame spacing" in refusal("a.hdf5", "--test-data slow.hdf5")


def test_paths_that_hold_no_data(refusal, tmp_path):
    (tmp_path / "folder").mkdir()
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.hdf5", "")
    files.hdf5(tmp_path / "new.h5", {}, {"format_version": 99, "frame_spacing": 1})
    assert "No such file" in refusal("absent.h5")
    assert "has no data files" in refusal("folder")
    assert "unpack" in refusal("a.zip")
    assert "newer" in refusal("new.h5")


def test_a_request_larger_than_memory_or_disk(refusal, tmp_path, monkeypatch):
    # Chunks that were never written take no room.
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("u", (10**6, 100, 4096, 4096), "f4", chunks=(1, 1, 64, 64))
    with pytest.raises(BadInput, match=r"huge.h5.* GB of memory"):
        load_dataset("huge.h5", axes="ntxy")
    assert "BENCH_CACHE" in refusal(
        "huge.h5", "--axes ntxy --set data.samples=500000 --set data.stride=1"
    )
    files.pdebench_1d(tmp_path / "a.hdf5", FIELDS)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100))
    assert "of memory" in refusal("a.hdf5")
