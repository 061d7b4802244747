"""A model's training step on any grid, and two calls timed in turns."""

import copy
import math
import statistics
import time
from dataclasses import replace

import torch

from bench.training.descent import Descent
from bench.training.predictor import Predictor, sample_shape
from tests.helpers import plan_of
from tests.peers import PEERS


def subject(name, grid, *, profile, channels=1, **architecture):
    """Return the profile's job for the model, and its predictor for one call on the grid."""
    request = {"models": name, "methods": "scratch", "tasks": f"heat_{len(grid)}d"}
    job = next(iter(plan_of(profile=profile, **request).jobs.values()))
    task, architecture = job.lessons[0].task, job.model.architecture | architecture
    problem = replace(task.problem, grid=grid, input_channels=channels, output_channels=channels)
    task = task.model_copy(update={"problem": problem, "horizon": problem.output_frames})
    torch.manual_seed(0)
    return job, Predictor(job.model.model_copy(update={"architecture": architecture}), task)


def as_peer(name, predictor):
    peer = copy.deepcopy(predictor)
    peer.model = PEERS[name](peer.model)
    return peer


def training_step(job, predictor, batch_size):
    batch = torch.randn(batch_size, *sample_shape(predictor.problem))
    predictor.choose_examples(batch)
    descent = Descent([p for p in predictor.parameters() if p.requires_grad], job.optimisation)
    return lambda: descent.step([(predictor, batch)])


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def in_turns(*calls, seconds=3):
    """Return each call's median time, or its better of two. In turns, all meet the same noise."""
    first = sum(map(seconds_of, calls))
    rounds = [list(map(seconds_of, calls)) for _ in range(max(2, math.ceil(seconds / first)))]
    return [statistics.median_low(times) for times in zip(*rounds, strict=True)]
