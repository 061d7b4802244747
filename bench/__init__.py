"""operator-bench: fair, reproducible comparisons of neural operators.

Each name is imported on first use, so that `import bench` does not load torch.
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.checking import check as check
    from bench.datasets.equations.base import Equation as Equation
    from bench.datasets.equations.base import NonlinearEquation as NonlinearEquation
    from bench.datasets.grid import SpectralGrid as SpectralGrid
    from bench.datasets.random_field import GaussianField as GaussianField
    from bench.datasets.simulation import Simulation as Simulation
    from bench.errors import BadInput as BadInput
    from bench.loading import load_dataset as load_dataset
    from bench.models.problem import Problem as Problem
    from bench.outcome.regression import compare as compare
    from bench.plugins import register_dataset as register_dataset
    from bench.plugins import register_model as register_model
    from bench.reporting.report import report as report
    from bench.results import Results as Results
    from bench.results import load_results as load_results
    from bench.runner import run as run
    from bench.trained import load_model as load_model

_HOMES = {
    "BadInput": "errors",
    "Equation": "datasets.equations.base",
    "GaussianField": "datasets.random_field",
    "NonlinearEquation": "datasets.equations.base",
    "Problem": "models.problem",
    "Results": "results",
    "Simulation": "datasets.simulation",
    "check": "checking",
    "compare": "outcome.regression",
    "SpectralGrid": "datasets.grid",
    "load_dataset": "loading",
    "load_model": "trained",
    "load_results": "results",
    "register_dataset": "plugins",
    "register_model": "plugins",
    "report": "reporting.report",
    "run": "runner",
}

if not all((Path(__file__).parent / link).is_dir() for link in ("models", "datasets")):
    raise ImportError(
        "bench/models and bench/datasets are missing: this copy comes from a clone without "
        "symbolic links. Clone again with `git clone -c core.symlinks=true` and reinstall."
    )


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    return getattr(importlib.import_module(f"bench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
