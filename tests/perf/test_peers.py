"""Each model's training step beside its peer's, at the published size and at untuned sizes."""

import math
import re
from pathlib import Path

import pytest

from bench.execution.worker import Worker
from tests.perf.steps import as_peer, in_turns, subject, training_step

# The grid, the batch and the channels. The first is the papers'; the batch of 100 and the four
# channels have the smallest grid.
SIZES = {
    1: [((n,), 20, 1) for n in (257, 100, 1024, 4096)],
    2: [(grid, 20, 1) for grid in ((64, 64), (32, 32), (85, 85), (128, 128), (96, 160))],
}
for sizes in SIZES.values():
    sizes += [(sizes[0][0], 1, 1), (sizes[1][0], 100, 1), (sizes[1][0], 20, 4)]
# A batch is cut to so many points, beyond which the peer needs 10 GB or 10 s for a step.
MOST_POINTS = {"mamba_fno": 10_000, "codano": 82_000, "cno": 102_400, "mphoenix": 102_400}
PUBLISHED_MODES = {"mamba_fno": (64, 24), "codano": (64, 24)}
CASES = [
    pytest.param(
        name, *size, id=f"{name}-{dims}d-{'x'.join(map(str, size[0]))}-{size[1]}-{size[2]}"
    )
    for name in ("mphoenix", "wno", "fno", "codano", "mamba_fno", "cno")
    for dims, sizes in SIZES.items()
    for size in sizes
]


def published(name, grid, channels=1):
    modes = PUBLISHED_MODES.get(name)
    fitting = {"modes": min(modes[len(grid) - 1], min(grid) // 2)} if modes else {}
    return subject(name, grid, profile="paper", channels=channels, **fitting)


def both_steps(name, grid, batch, channels):
    job, ours = published(name, grid, channels)
    return in_turns(*(training_step(job, each, batch) for each in (ours, as_peer(name, ours))))


@pytest.mark.parametrize(("name", "grid", "batch", "channels"), CASES)
def test_a_training_step(name, grid, batch, channels):
    tokens = channels if name == "codano" else 1
    fitting = min(batch, MOST_POINTS.get(name, 10**9) // math.prod(grid) // tokens)
    if not fitting:
        pytest.skip("one sample is too much for the peer")
    # The allocator keeps what it has had, so each case gets a process of its own.
    with Worker([]) as worker:
        fast, slow = worker.call(both_steps, name, grid, fitting, channels)
    size = f"{' x '.join(map(str, grid))}, batch {fitting}, {channels} channels"
    print(f"\n{name}, {size}: {fast * 1e3:.1f} ms against {slow * 1e3:.1f}: {slow / fast:.1f}x")


def memory_of_a_step(peer):
    def megabytes(name):
        return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3

    job, predictor = published("mamba_fno", (257,))
    step = training_step(job, as_peer("mamba_fno", predictor) if peer else predictor, 20)
    before = megabytes("VmRSS")
    step(), step()
    return megabytes("VmHWM") - before


def test_the_memory_of_mamba_fno():
    peaks = []
    for peer in (False, True):
        with Worker([]) as worker:
            peaks.append(worker.call(memory_of_a_step, peer))
    print(f"\nmamba_fno: {peaks[0]:.0f} MB against {peaks[1]:.0f}")
    assert peaks[0] < peaks[1] / 2
