"""Does a model obey the contract? Each check returns nothing, or says what to fix."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from safetensors.torch import load, save
from torch import Tensor

from bench.architecture import examine
from bench.datasets.equations.heat import Heat
from bench.datasets.random_field import GaussianField
from bench.datasets.simulation import Simulation
from bench.errors import BadInput, describe
from bench.methods import ADAPTERS, part_of
from bench.metrics import relative_l2
from bench.plan.jobs import TrainJob
from bench.registry import MODELS
from bench.timing import one_call
from bench.training.descent import Descent
from bench.training.predictor import Predictor
from bench.training.seeds import seed_everything

SAMPLES = 3
OVERFIT_STEPS = 400
# A model has overfitted once its error is this share of persistence's.
OVERFITTED = 0.25


class Skip(Exception):
    """The check does not apply to this model."""


@dataclass(frozen=True)
class Verdict:
    check: str
    passed: bool | None
    """None if the check does not apply."""
    advice: str = ""


def check_contract(job: TrainJob) -> list[Verdict]:
    return list(Examination(job).verdicts())


class Examination:
    """The job's model, on a tiny batch of smooth fields."""

    def __init__(self, job: TrainJob) -> None:
        self.job, self.task = job, one_call(job).lessons[0].task
        self.entry, self.problem = MODELS[job.model.name], self.task.problem
        self.fields = self._fields(self.problem.grid[0])

    def verdicts(self) -> Iterator[Verdict]:
        checks: dict[str, Callable[[], str | None]] = {
            "shapes": self.shapes,
            "gradients": self.gradients,
            "independent samples": self.independence,
            "determinism": self.determinism,
            "save and reload": self.reloading,
            "overfitting": self.overfitting,
            "other resolutions": self.resolutions,
            "adapters": self.adapters,
        }
        for name, check in checks.items():
            try:
                advice = check()
            except Skip as reason:
                yield Verdict(name, None, str(reason))
                continue
            except Exception as error:
                advice = describe(error)
            yield Verdict(name, not advice, advice or "")
            if advice and name == "shapes":
                return

    def shapes(self) -> str | None:
        predictor = self._fresh()
        for samples in (SAMPLES, 1):
            if not self._forecast(predictor, self.fields[:samples]).isfinite().all():
                return "the output is not finite on smooth inputs"
        history = predictor.scaling.normalise(predictor.split(self.fields)[0])
        untouched = history.clone()
        with torch.no_grad():
            predictor.model(history, **predictor.extras(history))
        return (
            None if torch.equal(history, untouched) else "forward changes its input; copy it first"
        )

    def gradients(self) -> str | None:
        self._require_training()
        predictor = copy.deepcopy(self.stepped)
        reached = set()
        # Several passes, since a model may drop a branch at random.
        for _ in range(5):
            self._descent(predictor).backward([(predictor.train(), self.fields)])
            for name, weight in predictor.model.named_parameters():
                if weight.grad is not None and not weight.grad.isfinite().all():
                    return f"the gradient of {name} is not finite"
                if not weight.requires_grad or (weight.grad is not None and weight.grad.any()):
                    reached.add(name)
        if idle := [name for name, _ in predictor.model.named_parameters() if name not in reached]:
            return f"no gradient reaches {', '.join(idle[:5])}; use each in forward, or remove it"
        return None

    def independence(self) -> str | None:
        def first_forecast(fields: Tensor) -> Tensor:
            seed_everything(0)
            return self._forecast(self.stepped, fields)[0]

        others_changed = torch.cat([self.fields[:1], 3 * self.fields[1:].flip(0) + 1])
        if _differ(first_forecast(self.fields), first_forecast(others_changed)):
            return (
                "a sample's forecast depends on the others in its batch; look for a reshape, mean "
                "or normalisation over the batch axis"
            )
        return None

    def determinism(self) -> str | None:
        first, second = (self._forecast(self.stepped, self.fields) for _ in range(2))
        if not torch.equal(first, second):
            return (
                "two calls in evaluation mode differ; draw random numbers only if self.training, "
                "and keep no state between calls"
            )
        if not torch.equal(first, self._forecast(self._after_steps(), self.fields)):
            return "the same seed gives another model; draw from torch's own generator"
        return None

    def reloading(self) -> str | None:
        state = self.stepped.state_dict()
        if others := [name for name, value in state.items() if not isinstance(value, Tensor)]:
            return f"{others[0]} is saved but is not a tensor; keep only tensors in state_dict"
        reloaded = self._fresh(seed=1)
        reloaded.load_state_dict(load(save({k: v.clone().contiguous() for k, v in state.items()})))
        forecasts = []
        for predictor in (self.stepped, reloaded):
            seed_everything(0)
            forecasts.append(self._forecast(predictor, self.fields))
        if _differ(*forecasts):
            return (
                "the reloaded model predicts otherwise; make each tensor a parameter or a buffer, "
                "and keep layers in nn.ModuleList, not in a list"
            )
        return None

    def overfitting(self) -> str | None:
        self._require_training()
        history, target = self.stepped.split(self.fields)
        goal = OVERFITTED * relative_l2(history[:, -1:], target).mean().item()
        lowest = float("inf")
        for slower in (1, 10):
            predictor = self._fresh()
            descent = self._descent(predictor)
            for step in range(OVERFIT_STEPS):
                descent.follow_schedule(step, OVERFIT_STEPS, 1)
                descent.optimizer.param_groups[0]["lr"] /= slower
                descent.step([(predictor.train(), self.fields)])
                if step % 20 == 19:
                    error = relative_l2(self._forecast(predictor, self.fields), target).mean()
                    if (lowest := min(lowest, error.item())) < goal:
                        return None
        return (
            f"the error on {SAMPLES} samples stays at {lowest:.0%}, above {goal:.0%}; look for an "
            "input that is ignored, or an activation that bounds the output"
        )

    def resolutions(self) -> str | None:
        if not self.entry.any_resolution:
            raise Skip("not declared")
        coarse = self._forecast(self.stepped, self.fields)
        fine = self._forecast(self.stepped, self._fields(2 * self.problem.grid[0]))
        fine = fine[(slice(None),) * 3 + (slice(None, None, 2),) * self.problem.dims]
        # Measured against the model's own part of the forecast, not what it was handed.
        handed = (
            self.fields[:, self.problem.input_frames - 1, None] * self.job.model.predicts_change
        )
        if (change := (fine - coarse).norm() / (coarse - handed).norm()) > 0.02:
            return (
                f"the forecast changes by {change:.0%} on a grid twice as fine; remove "
                "any_resolution=True, or whatever is counted in grid points"
            )
        return None

    def adapters(self) -> str | None:
        model = self.job.model
        anatomy = examine(model.name, self.problem, model.architecture)
        missing = [part for part in ADAPTERS if part not in anatomy.parameters]
        if len(missing) == len(ADAPTERS):
            raise Skip("no self.lifting and self.projection")
        if missing:
            return f"adapters need both parts; keep the {missing[0]} in self.{missing[0]}"
        wider = self._core_shapes(input_channels=3, output_channels=2)
        for name, shape in self._core_shapes().items():
            if wider.get(name) != shape:
                return f"{name} depends on the channels; move it into the lifting or projection"
        return None

    @cached_property
    def stepped(self) -> Predictor:
        return self._after_steps()

    def _after_steps(self) -> Predictor:
        """Weights that start at zero would hide most faults, so take a few steps first."""
        predictor = self._fresh()
        if self.job.optimisation:
            descent = self._descent(predictor)
            for _ in range(4):
                descent.step([(predictor.train(), self.fields)])
        else:
            predictor.fit(self.fields)
        return predictor

    def _fresh(self, seed: int = 0) -> Predictor:
        seed_everything(seed)
        predictor = Predictor(self.job.model, self.task)
        predictor.scaling.fit([self.fields])
        predictor.choose_examples(self.fields)
        return predictor

    def _core_shapes(self, **changes: Any) -> dict[str, torch.Size]:
        task = self.task.model_copy(update={"problem": replace(self.problem, **changes)})
        weights = Predictor(self.job.model, task).named_parameters()
        return {name: weight.shape for name, weight in weights if part_of(name) == "core"}

    def _descent(self, predictor: Predictor) -> Descent:
        assert self.job.optimisation
        return Descent(
            [p for p in predictor.parameters() if p.requires_grad], self.job.optimisation
        )

    def _require_training(self) -> None:
        if self.job.optimisation is None:
            if not self.entry.yardstick and not hasattr(self.stepped.model, "fit"):
                raise BadInput("it has no parameters; keep layers in nn.ModuleList, not in a list")
            raise Skip("not trained by gradient")

    def _fields(self, points: int) -> Tensor:
        problem = self.problem
        simulation = Simulation(
            equation=Heat(diffusivity=5e-3),
            initial=GaussianField(length_scale=0.25),
            dims=problem.dims,
            solver_points=17,
        )
        frames = problem.input_frames + problem.output_frames
        dataset = simulation.generate(
            "check", split="train", samples=SAMPLES, frames=frames, points=points, seed=0
        )
        fields = torch.from_numpy(dataset.fields)
        return fields - fields.mean(tuple(range(3, fields.ndim)), keepdim=True)

    @staticmethod
    @torch.no_grad()
    def _forecast(predictor: Predictor, fields: Tensor) -> Tensor:
        forecast: Tensor = predictor.eval()(predictor.split(fields)[0])
        return forecast


def _differ(first: Tensor, second: Tensor) -> bool:
    return not (first - second).norm() <= 1e-5 * first.norm()
