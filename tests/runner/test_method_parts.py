import pytest
import torch
from torch import nn
from torch.testing import assert_close

import bench
from bench.methods import Step
from bench.models.problem import Problem
from bench.plan.jobs import ModelSpec, Task
from bench.training.consolidation import Consolidation
from bench.training.low_rank import LowRank
from bench.training.predictor import Predictor
from bench.training.weights import Learner, load_weights
from tests.helpers import plan_of, rows_of, run_here


def test_low_rank_changes_start_at_zero_keep_their_rank_and_touch_only_the_core():
    model = nn.ModuleDict({"lifting": nn.Linear(8, 8), "block": nn.Conv2d(8, 16, 3)})
    changes = LowRank(model, rank=2)
    assert_close(changes(model), {"block.weight": model.block.weight})
    nn.init.normal_(changes.left[0])
    change = changes(model)["block.weight"] - model.block.weight
    assert torch.linalg.matrix_rank(change.flatten(1)) == 2


def test_importances_and_their_pull_by_hand():
    @bench.register_model("scale")
    class Scale(nn.Module):
        def __init__(self, problem):
            super().__init__()
            self.factor = nn.Parameter(torch.tensor(0.0))

        def forward(self, history):
            return self.factor * history

    task = Task(
        name="t", label=0, problem=Problem(grid=(1,), input_frames=1, output_frames=1), horizon=1
    )
    spec = ModelSpec(name="scale", architecture={}, predicts_change=False, code="")
    learner = Learner(Step(), {"importance of model.factor": torch.tensor(1.0)})
    learner.add("t", Predictor(spec, task))
    # The loss |factor * x - y| / y has the slopes -x / y: -2 and -4.
    samples = torch.tensor([[2.0, 1], [4, 1]]).view(2, 2, 1, 1)
    consolidation = Consolidation(learner, {"t": samples}, strength=3)
    assert consolidation.to_store() == {"importance of model.factor": 1 + (4 + 16) / 2}
    factor = learner.tensors["model.factor"]
    factor.data, factor.grad = torch.tensor(0.5), torch.tensor(1.0)
    consolidation.add_gradient()
    assert factor.grad == 1 + 3 * 11 * 0.5


@pytest.mark.parametrize("task", ["burgers_1d", "navier_stokes_2d"])
def test_adapters_apply_to_every_model_with_a_lifting_and_a_projection(task):
    learned = [name for name, entry in bench.registry.MODELS.items() if not entry.yardstick]
    plan = plan_of(models=learned, methods="adapters", tasks=task)
    reasons = {row.model: row.not_applicable for row in rows_of(plan) if row.not_applicable}
    other = {"avit": "1D"} if task == "burgers_1d" else {"icon": "2D"}
    assert reasons == {
        "deeponet": "deeponet has no lifting or projection",
        **{model: f"{model} does not work in {dims}" for model, dims in other.items()},
    }


def test_every_1d_model_learns_a_new_task_with_lora_and_ewc_and_forgets_nothing_with_lora(tmp_path):
    models = [name for name, entry in bench.registry.MODELS.items() if 1 in entry.dims]
    results = run_here(tmp_path, models=models, methods="lora,ewc", tasks="nagumo_1d,heat_1d")
    old = results.metrics.query(
        "task == 'nagumo_1d' and metric == 'rel_l2' and evaluation == 'test' and status == 'ok'"
    )
    distinct = old.groupby(["method", "model"])["value"].nunique()
    assert (set(distinct["lora"]), set(distinct["ewc"])) == ({1}, {2})
    assert (len(distinct["lora"]), len(distinct["ewc"])) == (12, 13)


def test_each_task_keeps_its_own_prompt(tmp_path):
    results = run_here(tmp_path, models="icon", methods="finetune", tasks="nagumo_1d,heat_1d")
    row = rows_of(results.plan)[0]
    stored = load_weights(tmp_path / f"{key}.safetensors" for key in row.trainings.values())
    for task in ("nagumo_1d", "heat_1d"):
        samples = bench.load_dataset(task, 10, profile="smoke").fields
        assert torch.equal(stored[f"{task}/prompt.examples"], torch.from_numpy(samples))


def test_a_forced_equation_is_never_shifted():
    for task, homogeneous in [("navier_stokes_2d", False), ("heat_1d", True)]:
        job = next(iter(plan_of(models="fno", tasks=task).jobs.values()))
        assert job.lessons[0].homogeneous == homogeneous
