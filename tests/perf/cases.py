"""What is timed: each model's step and forecast, each solver and reader, a job, and start-up.

A case is set up in a folder, and returns the call to time. All are small, to suit CI.
"""

import subprocess
import sys
from functools import partial

import numpy as np
import torch
from scipy.io import savemat

import bench
from bench.datasets.catalogue import CATALOGUE
from bench.datasets.readers import own_format
from bench.registry import MODELS
from bench.store.job_store import JobStore
from bench.training.jobs import carry_out
from bench.training.predictor import sample_shape
from tests import files
from tests.helpers import plan_of
from tests.perf.steps import subject, training_step

GRIDS = {1: (128,), 2: (32, 32)}
BATCH = {1: 10, 2: 2}
# Those whose layers in 2D are not the same as in 1D.
ALSO_IN_2D = ("mphoenix", "fno", "cno", "avit")
# One data set of each equation and solver.
SOLVED = [f"{name}_1d" for name in ("advection", "allen_cahn", "burgers", "heat", "nagumo", "wave")]
SOLVED += ["heat_convection_1d", "pdebench_reaction_diffusion_1d", "burgers_2d", "navier_stokes_2d"]
SOLVED += ["gray_scott_spirals_2d", "darcy_square_2d", "darcy_triangle_2d"]


def step(name, dims, folder):
    return training_step(*subject(name, GRIDS[dims], profile="quick"), BATCH[dims])


def forecast(name, dims, folder):
    _, predictor = subject(name, GRIDS[dims], profile="quick")
    history, _ = predictor.eval().split(torch.randn(BATCH[dims], *sample_shape(predictor.problem)))
    return torch.no_grad()(lambda: predictor(history))


def solver(name, folder):
    generator = CATALOGUE[name]
    samples = 10 if generator.dims == 1 else 1
    return lambda: generator.solve([np.random.default_rng(n) for n in range(samples)], 3, 32)


def _own_file(path, fields):
    data = bench.load_dataset(files.hdf5(path.with_stem("plain"), {"u": fields}), axes="ntcxy")
    own_format.write(path, data, [(data.fields, data.constants)])


WRITERS = {
    "pdebench_1d.h5": lambda path, u: files.pdebench_1d(path, u.reshape(*u.shape[:2], -1)),
    "pdebench_flow.h5": lambda path, u: files.pdebench_flow(path, u.repeat(4, axis=2)),
    "pdebench_groups.h5": files.pdebench_groups,
    "the_well.h5": lambda path, u: files.the_well(path, {0: {"u": (u[:, :, 0], {})}}, 20, (32, 32)),
    "own.h5": _own_file,
    "matlab_73.mat": lambda path, u: files.matlab_73(path, {"u": u}),
    "matlab_5.mat": lambda path, u: savemat(path, {"u": u}),
    "numpy.npy": np.save,
    "numpy.npz": np.savez,
    "torch.pt": lambda path, u: torch.save({"u": torch.from_numpy(u)}, path),
}


def reader(name, folder):
    WRITERS[name](path := folder / name, files.coded(20, 20, 1, 32, 32))
    axes = None if name.endswith(".h5") else "ntcxy"
    return lambda: bench.load_dataset(path, stride=2, time_stride=2, axes=axes)


def job(folder):
    """The trainer's own work around the steps: reading, batches, validation and saving."""
    plan = plan_of({"training.epochs": 10}, models="fno", methods="scratch", tasks="heat_1d")
    first = next(iter(plan.jobs.values()))
    return lambda: carry_out(first, JobStore(folder), (), lambda steps: None)


def command(arguments, folder):
    return partial(
        subprocess.run, [sys.executable, "-m", "bench", *arguments], capture_output=True, check=True
    )


def _models():
    for name, entry in MODELS.items():
        for dims in {entry.dims[0], *[2] * (name in ALSO_IN_2D)}:
            if not entry.yardstick:
                yield f"step/{name}_{dims}d", partial(step, name, dims)
                yield f"forecast/{name}_{dims}d", partial(forecast, name, dims)


CASES = {
    **dict(_models()),
    **{f"solver/{name}": partial(solver, name) for name in SOLVED},
    **{f"reader/{name}": partial(reader, name) for name in WRITERS},
    "job": job,
    "start/help": partial(command, ["--help"]),
    "start/list": partial(command, ["list"]),
}
