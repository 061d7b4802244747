"""How a step's time and memory grow with the grid, and what freezing a core saves."""

import math

import pytest
import torch

from bench.methods import METHODS, part_of
from bench.registry import MODELS
from tests.perf.counts import counts_of
from tests.perf.steps import in_turns, subject, training_step

# Sixteen times the points.
GRIDS = {1: [(256,), (4096,)], 2: [(32, 32), (128, 128)]}
LEARNED = [
    (n, d) for n, entry in MODELS.items() for d in entry.dims if d < 3 and not entry.yardstick
]
# ICON attends to all its tokens, and AViT to whole rows and columns.
BEYOND_LINEAR = ("icon", "avit")


@pytest.mark.parametrize(("name", "dims"), LEARNED)
def test_growth_with_the_grid(name, dims):
    torch.set_flush_denormal(True)
    steps = [training_step(*subject(name, grid, profile="quick"), 4) for grid in GRIDS[dims]]
    small, large = in_turns(*steps, seconds=0.5)
    few, many = map(counts_of, steps)
    growth = {key: many[key] / few[key] for key in ("operations", "bytes")}
    print(
        f"\n{name} {dims}D: time {large / small:.1f}x",
        *(f"{k} {v:.1f}x" for k, v in growth.items()),
    )
    n_log_n = 16 * math.log(math.prod(GRIDS[dims][1])) / math.log(math.prod(GRIDS[dims][0]))
    # Between these sizes CNO goes over to strips, which copy once more.
    assert name in BEYOND_LINEAR or (growth["operations"] < n_log_n and growth["bytes"] < 2 * 16)


@pytest.mark.parametrize(
    ("name", "method", "grid"),
    [
        ("mphoenix", "gates", (257,)),
        ("mphoenix", "gates", (64, 64)),
        ("mamba_fno", "adapters", (257,)),
        ("perceiver_fno", "adapters", (257,)),
        ("codano", "adapters", (257,)),
    ],
)
def test_adapting_against_full_training(name, method, grid):
    torch.set_flush_denormal(True)
    job, whole = subject(name, grid, profile="paper")
    _, adapted = subject(name, grid, profile="paper")
    for path, weight in adapted.named_parameters():
        weight.requires_grad_(part_of(path) in METHODS[method].new_task.trains)
    fast, slow = in_turns(*(training_step(job, each, 20) for each in (adapted, whole)))
    print(
        f"\n{name} {grid}: {method} {fast * 1e3:.0f} ms, all {slow * 1e3:.0f}: {slow / fast:.2f}x"
    )
