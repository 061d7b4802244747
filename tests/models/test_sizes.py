import math
from dataclasses import replace

import pytest
import torch

from bench.architecture import build_model, examine, takes
from bench.models.problem import Problem
from bench.registry import MODELS
from bench.resolving.request import Request
from bench.training.batches import endless_draws
from bench.training.descent import Descent
from bench.training.predictor import Predictor
from tests.helpers import plan_of, rows_of

TASKS = {1: "burgers_1d", 2: "navier_stokes_2d"}
LEARNED = [(name, dims) for name, m in MODELS.items() if not m.yardstick for dims in m.dims]


def parameters(model, dims, **settings):
    settings = {f"models.{model}.{name}": value for name, value in settings.items()}
    plan = plan_of(settings, profile="paper", models=model, methods="scratch", tasks=TASKS[dims])
    return sum(plan.experiments[0].models[model].parts.values())


@pytest.mark.parametrize(
    ("model", "dims", "settings", "reported"),
    [
        ("mphoenix", 1, {}, 9.05e6),
        ("mphoenix", 1, {"width": 100}, 20.88e6),
        ("mphoenix", 2, {}, 22.5e6),
        ("mphoenix", 2, {"width": 30, "experts": 4}, 4.21e6),
        ("fno", 1, {}, 551e3),
        ("fno", 2, {}, 927e3),
        ("wno", 1, {}, 615e3),
        ("wno", 1, {"wavelet": "db8"}, 746e3),
        ("wno", 1, {"wavelet": "db10"}, 877e3),
        ("wno", 2, {}, 1.06e6),
        ("deeponet", 2, {}, 2.41e6),
        ("cno", 1, {}, 672e3),
        ("cno", 2, {}, 2.96e6),
        ("cno", 2, {"levels": 4, "skip_blocks": 8, "neck_blocks": 8}, 15.68e6),
        ("icon", 1, {}, 31.56e6),
        ("avit", 2, {"size": "Ti"}, 7.29e6),
        ("avit", 2, {}, 116e6),
        ("avit", 2, {"size": "L"}, 409e6),
    ],
)
def test_paper_sizes_are_within_five_percent(model, dims, settings, reported):
    assert parameters(model, dims, **settings) == pytest.approx(reported, rel=0.05)


def test_the_two_explained_differences():
    assert parameters("mphoenix", 1, width=32) == pytest.approx(2.50e6, rel=2e-3)
    one_frame = Problem(grid=(257,), input_frames=1, output_frames=20)
    assert examine("deeponet", one_frame, {}).parameters == {"core": 921_601}


@pytest.mark.parametrize("dims", [1, 2])
@pytest.mark.parametrize(
    ("model", "order"),
    [("fno", 6), ("mamba_fno", 7), ("perceiver_fno", 8), ("codano", 8), ("swin_v2", 9)],
)
def test_sizes_are_of_the_order_that_the_transfer_paper_states(model, order, dims):
    assert round(math.log10(parameters(model, dims))) == order


def test_counting_allocates_no_weights(python):
    script = """
import resource
from bench.architecture import examine
from bench.models.problem import Problem
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
examine("swin_v2", Problem(grid=(64, 64), input_frames=10, output_frames=10), {})
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / before)
"""
    # Its weights would be ten times the interpreter.
    assert float(python("-c", script).stdout) < 2


@pytest.mark.parametrize("profile", ["quick", "standard", "paper"])
@pytest.mark.parametrize("dims", [1, 2])
def test_every_model_has_a_size_at_every_profile(profile, dims):
    plan = plan_of(profile=profile, models=list(MODELS), methods="scratch", tasks=TASKS[dims])
    assert sum(bool(row.not_applicable) for row in rows_of(plan)) == 1


@pytest.mark.parametrize("periodic", [True, False])
@pytest.mark.parametrize(("name", "dims"), LEARNED)
def test_odd_non_square_grids_with_constant_channels(name, dims, periodic):
    settings = Request(suite="sequential_1d", profile="smoke", models=name).resolve(dims)[0]
    grid = {1: (37,), 2: (19, 26), 3: (9, 8, 11)}[dims]
    problem = Problem(grid=grid, input_frames=3, output_frames=2, periodic=periodic)
    problem = replace(problem, input_channels=3, output_channels=2)
    model = build_model(name, problem, settings.models[name].architecture)
    history = torch.randn(2, 3, 3, *grid)
    extras = {"task": torch.zeros(2, dtype=torch.long), "examples": (history, history[:, :2, :2])}
    output = model(history, **{key: value for key, value in extras.items() if takes(model, key)})
    output.square().sum().backward()
    assert output.shape == (2, 2, 2, *grid)
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


@pytest.mark.parametrize(("name", "dims"), [pair for pair in LEARNED if pair[1] < 3])
def test_a_training_step_leaves_no_tensor_behind_on_the_cpu(name, dims, monkeypatch):
    # The meta device refuses to mix with the CPU, as a GPU would. It has no values for SOAP to send
    # to the host's solver, so that round trip is left to the tests on CUDA.
    monkeypatch.setattr("bench.training.soap._eigenbases", lambda covariances: covariances)
    plan = plan_of(models=name, methods="scratch", tasks=TASKS[dims])
    job = next(iter(plan.jobs.values()))
    task = job.lessons[0].task
    predictor = Predictor(job.model, task, rank=1).to("meta")
    fields = torch.empty(4, 10 + task.horizon, 1, *task.problem.grid, device="meta")
    batch = next(endless_draws(fields, batch_size=2, shift=True, seed=0))()
    assert (
        Descent(list(predictor.parameters()), job.optimisation).step([(predictor, batch)]).is_meta
    )
