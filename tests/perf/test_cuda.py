"""A training step on a GPU: as a graph, launched kernel by kernel, and the peer's."""

import math
from functools import partial

import pytest
import torch

from bench.training.descent import Descent
from bench.training.predictor import sample_shape
from tests.peers import PEERS
from tests.perf.steps import as_peer, in_turns
from tests.perf.test_peers import MOST_POINTS, published

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def finished_step(descent, predictor, batch):
    descent.step([(predictor, batch)])
    torch.cuda.synchronize()


@pytest.mark.parametrize("grid", [(257,), (64, 64)], ids=["1d", "2d"])
@pytest.mark.parametrize("name", PEERS)
def test_a_training_step(name, grid, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    job, ours = published(name, grid)
    peer = as_peer(name, ours).cuda()
    fitting = min(20, MOST_POINTS.get(name, 10**9) // math.prod(grid))
    batch = torch.randn(fitting, *sample_shape(ours.problem), device="cuda")
    predictors = ours.cuda(), ours, peer
    descents = [Descent(list(each.parameters()), job.optimisation) for each in predictors]
    descents[0].warm_up(ours, batch)
    steps = [
        partial(finished_step, *pair, batch) for pair in zip(descents, predictors, strict=True)
    ]
    in_turns(*steps, seconds=0)
    chosen, plain, slow = (1e3 * seconds for seconds in in_turns(*steps, seconds=0.5))
    how = "as a graph" if descents[0].graphs else "with no graph"
    print(f"\n{name} {len(grid)}D: {chosen:.2f} ms {how}, {plain:.2f} plain, peer {slow:.2f}")
