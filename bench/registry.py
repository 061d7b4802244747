"""Models and data sets by name. Nothing heavy is imported until one is used."""

import pkgutil
from dataclasses import dataclass
from typing import Any, Literal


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
    static: bool = False
    """Every training call runs the same operations, so that a CUDA graph can replay them."""
    yardstick: Literal["", "evolving", "steady", "always"] = ""
    """The problems to whose tables it is added."""


def _learned(target: str, description: str, **declared: Any) -> ModelEntry:
    usual: dict[str, Any] = {"dims": (1, 2), "predicts_change": True, "static": True}
    return ModelEntry(f"bench.models.{target}", description, **usual | declared)


def _operator(target: str, description: str, dims: tuple[int, ...] = (1, 2)) -> ModelEntry:
    return _learned(target, description, dims=dims, any_resolution=True)


def _yardstick(name: str, description: str, problems: Any = "evolving") -> ModelEntry:
    target, description = f"bench.models.yardsticks:{name}", f"Yardstick: {description}"
    return ModelEntry(target, description, dims=(1, 2, 3), any_resolution=True, yardstick=problems)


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
    "linear": _yardstick("Linear", "one least-squares map from a point's inputs", "always"),
    "mean": _yardstick("Mean", "the mean training target, for steady problems", "steady"),
}

_GENERATED = {
    "advection_1d": "u_t + 0.05 u_x = 0",
    "allen_cahn_1d": "u_t = 0.001 u_xx + u - u^3",
    "burgers_1d": "u_t + u u_x = 0.001 u_xx",
    "heat_1d": "u_t = 0.001 u_xx",
    "nagumo_1d": "u_t = 0.001 u_xx + u (1 - u) (u + 0.5)",
    "wave_1d": "u_tt = 0.1 u_xx, from rest",
    **{
        f"{name}{horizon}_2d": equation + remark
        for horizon, remark in {"": "", "_long": ", with frames far apart"}.items()
        for name, equation in {
            "advection": "u_t + 0.01 (u_x + u_y) = 0",
            "allen_cahn": "u_t = 0.001 laplacian u + u - u^3",
            "burgers": "u_t + u (u_x + u_y) = 0.001 laplacian u",
            "heat": "u_t = 0.001 laplacian u",
            "nagumo": "u_t = 0.001 laplacian u + u (1 - u) (u + 0.5)",
        }.items()
    },
    "navier_stokes_2d": "Forced vorticity at viscosity 0.001",
    "darcy_square_2d": "Steady: from a permeability of 3 or 12 to the pressure",
    "darcy_triangle_2d": "Steady: from the pressure on a triangle's boundary to that inside",
    **{f"burgers_nu{nu}_1d": f"Burgers at viscosity {nu}" for nu in ("2e-2", "1e-2", "4e-3")},
    **{
        f"gray_scott_{pattern}_2d": f"Gray-Scott with (feed, kill) = {rates}"
        for pattern, rates in {
            "spirals": (0.018, 0.051),
            "maze": (0.029, 0.057),
            "spots": (0.03, 0.062),
            "worms": (0.058, 0.065),
        }.items()
    },
    **{
        f"navier_stokes_nu{nu}_2d": f"Forced vorticity at viscosity {nu}"
        for nu in ("4e-3", "2e-3", "5e-4")
    },
    "heat_convection_1d": "heat_1d, carried by a velocity field that is an input",
    "nagumo_advection_1d": "nagumo_1d, carried by a velocity field that is an input",
    "pdebench_advection_1d": "PDEBench's advection at beta = 0.4, regenerated",
    "pdebench_burgers_1d": "PDEBench's Burgers at Nu = 0.01, regenerated",
    "pdebench_reaction_diffusion_1d": "PDEBench's 1D one at Nu = 0.5 and Rho = 10, regenerated",
}
DATASETS = {
    name: Entry("bench.datasets.catalogue:CATALOGUE", description)
    for name, description in _GENERATED.items()
}

METRICS = {
    "rel_l2": "Relative L2 error of a sample's whole forecast, averaged over samples",
    "rel_l2_std": "Its standard deviation over samples",
    "nmae": "A sample's mean absolute error over its range, averaged over samples",
    "mse": "Mean squared error, in physical units",
    "rel_l2[CHANNEL]": "The relative L2 error of one channel, where there are several",
    "rmse": "PDEBench's root mean squared error of a frame and channel, then the mean",
    "nrmse": "PDEBench's: that error over the target's root mean square, then the mean",
    "crmse": "PDEBench's error of the spatial mean, which many equations conserve",
    "brmse": "PDEBench's error on the boundary",
    "max_error": "PDEBench's largest error over samples and space, then the mean",
    "frmse_low": "PDEBench's error in the Fourier modes 0 to 3",
    "frmse_mid": "The same in the modes 4 to 11",
    "frmse_high": "The same from mode 12 up",
    "vrmse": "The Well's error over the target's spatial deviation",
    "epoch_seconds": "Training time for one pass over the task's training samples",
    "reference_seconds": "Time of a fixed piece of work between epochs: the machine's pace",
    "train_seconds": "Training time spent on the task",
    "seconds_to_scratch_error": "Training time until a new task is as accurate as from scratch",
    "parameters": "Parameters that predict the task; a complex weight counts as two",
    "trainable_parameters": "Those of them that were trained when the task was learned",
    "stored_parameters": "Those of them that are kept for this task alone",
    "stored_samples": "Training samples of the task that are kept, to replay or as a prompt",
}
