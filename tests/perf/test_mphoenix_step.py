"""One float32 training step of m-PhOeNIX at the paper profile, beside the plain version."""

import copy
import statistics
import time

import torch

from bench.training.descent import Descent
from bench.training.predictor import Predictor
from tests.helpers import plan_of
from tests.library_mphoenix import LibraryMPhoenix

ROUNDS = 8


def stepper(predictor, job):
    descent = Descent(list(predictor.parameters()), job.optimisation)
    batch = torch.randn(job.optimisation.batch_size, 11, 1, 257)

    def step():
        start = time.perf_counter()
        descent.step([(predictor, batch)])
        return time.perf_counter() - start

    return step


def test_against_one_transform_per_expert(benchmark):
    torch.set_flush_denormal(True)
    job = next(iter(plan_of(profile="paper", models="mphoenix").jobs.values()))
    ours = Predictor(job.model, job.lessons[0].task.model_copy(update={"horizon": 1}))
    plain = copy.deepcopy(ours)
    plain.model = LibraryMPhoenix(plain.model)
    steps = stepper(ours, job), stepper(plain, job)
    # The two take turns, so that both meet the same noise. The first round warms up.
    rounds = [[statistics.median(s() for _ in range(3)) for s in steps] for _ in range(1 + ROUNDS)]
    fast, slow = (statistics.median(times) for times in zip(*rounds[1:], strict=True))
    benchmark.extra_info.update(ours=fast, plain=slow, ratio=slow / fast)
    benchmark(steps[0])
    print(f"\nours {fast * 1e3:.0f} ms, plain {slow * 1e3:.0f} ms: {slow / fast:.1f}x")
