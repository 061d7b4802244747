"""The FNO paper's `.mat` files, and the `.pt` files of its library, neuraloperator."""

import numpy as np

from bench.datasets.readers.arrays import Array, Stacked
from bench.datasets.readers.containers import Container
from bench.datasets.readers.recording import SPACE, Conventions, Recording, Variable

FROM_THE_START = Conventions(input_frames=1)


def recognise(container: Container, name: str) -> Recording | None:
    arrays = container.arrays
    if container.kind == "pt":
        for given, wanted in (("x", "y"), ("input", "output")):
            if given in arrays and wanted in arrays:
                return _pair("neuraloperator", given, arrays[given], wanted, arrays[wanted])
    elif container.kind.startswith("MAT"):
        shapes = {key: array.shape for key, array in arrays.items()}
        if "coeff" in shapes and shapes["coeff"] == shapes.get("sol"):
            return _pair("FNO paper, Darcy", "coeff", arrays["coeff"], "sol", arrays["sol"])
        if "a" in shapes and "u" in shapes:
            return _from_a_to_u(arrays["a"], arrays["u"], arrays.get("t"))
        if "input" in shapes and len(shapes.get("output", ())) == 3:
            return _generated_burgers(arrays["input"], arrays["output"])
    return None


def _pair(layout: str, input_key: str, given: Array, key: str, wanted: Array) -> Recording | None:
    """These have no channel axis. One axis more is time only if the input is its first frame."""
    space = SPACE[: len(given.shape) - 1]
    if not 2 <= len(given.shape) <= 4 or 1 in given.shape[1:]:
        return None
    if wanted.shape == given.shape:
        return Recording(
            layout=layout,
            fields=[Variable(key, wanted, f"n{space}")],
            constants=[Variable(input_key, given, f"n{space}")],
        )
    if wanted.shape[:1] + wanted.shape[2:] != given.shape:
        return None
    first, start = slice(1), (slice(None),) * len(space)
    if not np.allclose(given[first, *start], wanted[first, first, *start][:, 0], 1e-5, 0, True):
        return None
    field = Variable(key, wanted, f"nt{space}")
    return Recording(layout=layout, fields=[field], conventions=FROM_THE_START)


def _from_a_to_u(a: Array, u: Array, times: Array | None) -> Recording | None:
    if len(u.shape) == 2 and a.shape == u.shape:
        field = Variable("u", Stacked.of([a, u]), "tnx")
        return Recording(layout="FNO paper, Burgers", fields=[field], periodic=True)
    if len(u.shape) == 4 and a.shape == u.shape[:3]:
        # As in the paper, the frames start at t = 1, and `a` is not used.
        field = Variable("vorticity", u, "nxyt")
        return Recording(
            layout="FNO paper, Navier-Stokes", fields=[field], times=times, periodic=True
        )
    return None


def _generated_burgers(given: Array, wanted: Array) -> Recording | None:
    if wanted.shape[::2] != given.shape or wanted.shape[1] == wanted.shape[2]:
        return None
    return Recording(
        layout="FNO paper, Burgers", fields=[Variable("u", wanted, "ntx")], periodic=True
    )
