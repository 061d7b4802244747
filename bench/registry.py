"""Models and data sets by name. Nothing heavy is imported until one is used."""

import pkgutil
from dataclasses import dataclass, replace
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
    any_resolution: bool = False
    yardstick: bool = False


def _learned(target: str, description: str, **declared: Any) -> ModelEntry:
    usual = ModelEntry(f"bench.models.{target}", description, dims=(1, 2), predicts_change=True)
    return replace(usual, **declared)


def _operator(target: str, description: str, dims: tuple[int, ...] = (1, 2)) -> ModelEntry:
    return _learned(target, description, dims=dims, any_resolution=True)


def _yardstick(name: str, description: str) -> ModelEntry:
    target, description = f"bench.models.yardsticks:{name}", f"Yardstick: {description}"
    return ModelEntry(target, description, dims=(1, 2, 3), any_resolution=True, yardstick=True)


MODELS = {
    "mphoenix": _operator("mphoenix:MPhoenix", "Wavelet experts, gated per channel and task"),
    "fno": _operator("fno:FNO", "Fourier neural operator, as first published", (1, 2, 3)),
    "neuralop_fno": _operator("neuralop_fno:NeuralopFNO", "neuraloperator's own FNO", (1, 2, 3)),
    "wno": _operator("wno:WNO", "Wavelet neural operator"),
    "deeponet": _learned("deeponet:DeepONet", "Branch and trunk networks, through deepxde"),
    "cno": _learned("cno:CNO", "Convolutional neural operator, with antialiased activations"),
    "mamba_fno": _learned("mamba_fno:MambaFNO", "A selective scan, causal in time, before an FNO"),
    "local_attn_fno": _learned("local_attn_fno:LocalAttnFNO", "Windowed attention before an FNO"),
    "perceiver_fno": _operator(
        "perceiver_fno:PerceiverFNO", "Perceiver IO with FNO keys and values"
    ),
    "codano": _operator("codano:CodaNO", "Attention between variables, after CoDA-NO"),
    "swin_v2": _learned("swin_v2:SwinV2", "Swin-v2 as a U-shaped operator"),
    "icon": _learned("icon:ICON", "A transformer prompted with solved examples", dims=(1,)),
    "avit": _learned(
        "avit:AViT", "MPP's axial vision transformer", dims=(2,), predicts_change=False
    ),
    "unet": _learned("unet:UNet", "A residual U-Net"),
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
        "navier_stokes_2d": "Forced vorticity at viscosity 0.001",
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
    "stored_samples": "Training samples of the task that are kept, to replay or as a prompt",
}
