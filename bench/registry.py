"""Models and data sets by name. Nothing heavy is imported until one is used."""

import pkgutil
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Entry:
    target: Any
    """The class or function, or where it lives, as `module:name`."""
    description: str

    @property
    def built_in(self) -> bool:
        return isinstance(self.target, str) and self.target.startswith("bench.")

    def load(self) -> Any:
        return pkgutil.resolve_name(self.target) if isinstance(self.target, str) else self.target


@dataclass(frozen=True, kw_only=True)
class ModelEntry(Entry):
    dims: tuple[int, ...] = (1,)
    predicts_change: bool = False
    """The recipe may read the output as the scaled change since the last input frame."""
    yardstick: bool = False


def _operator(target: str, description: str, dims: tuple[int, ...] = (1,)) -> ModelEntry:
    return ModelEntry(f"bench.models.{target}", description, dims=dims, predicts_change=True)


def _yardstick(name: str, description: str) -> ModelEntry:
    target = f"bench.models.yardsticks:{name}"
    return ModelEntry(target, f"Yardstick: {description}", dims=(1, 2, 3), yardstick=True)


MODELS = {
    "mphoenix": _operator("mphoenix:MPhoenix", "Wavelet experts, gated per channel and task"),
    "fno": _operator("fno:FNO", "Fourier neural operator, as first published"),
    "wno": _operator("wno:WNO", "Wavelet neural operator"),
    "persistence": _yardstick("Persistence", "repeat the last frame"),
    "extrapolation": _yardstick("Extrapolation", "a straight line through the last two frames"),
    "linear": _yardstick("Linear", "one least-squares map from a point's past to its future"),
}

DATASETS = {
    name: Entry(f"bench.datasets.catalogue:{name}", description)
    for name, description in {
        "advection_1d": "u_t + 0.05 u_x = 0",
        "allen_cahn_1d": "u_t = 0.001 u_xx + u - u^3",
        "burgers_1d": "u_t + u u_x = 0.001 u_xx",
        "heat_1d": "u_t = 0.001 u_xx",
        "nagumo_1d": "u_t = 0.001 u_xx + u (1 - u) (u + 0.5)",
        "wave_1d": "u_tt = 0.1 u_xx, from rest",
    }.items()
}

METRICS = {
    "rel_l2": "Relative L2 error of a sample's whole forecast, averaged over samples",
    "rel_l2_std": "Its standard deviation over samples",
    "nmae": "A sample's mean absolute error over its range, averaged over samples",
    "mse": "Mean squared error, in physical units",
    "epoch_seconds": "Training time for one pass over the task's training samples",
    "train_seconds": "Training time spent on the task",
    "parameters": "Parameters that predict the task; a complex weight counts as two",
    "trainable_parameters": "Those of them that were trained when the task was learned",
    "stored_parameters": "Those of them that are kept for this task alone",
    "stored_samples": "Training samples of the task that are kept for replay",
}
