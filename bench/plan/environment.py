"""The machine and libraries, on which timings and the last digits of errors depend."""

import importlib.metadata
import platform
import re
from pathlib import Path
from typing import cast, get_args

import torch

from bench.errors import BadInput, require
from bench.plan.plan import Environment
from bench.settings import Precision

LIBRARIES = ("numpy", "pytorch_wavelets", "PyWavelets", "neuraloperator", "deepxde")


def describe_environment(device: str, precision: str = "float32") -> Environment:
    """`device` is "cpu", "cuda" or "auto"."""
    check_choices(device, precision)
    cuda = device != "cpu" and torch.cuda.is_available()
    if device == "cuda" and not cuda:
        raise BadInput("device 'cuda' is not available here; the nearest is 'cpu'")
    return Environment(
        device="cuda" if cuda else "cpu",
        hardware=torch.cuda.get_device_name() if cuda else _processor(),
        precision=cast(Precision, precision),
        # Only torch's own version names its build.
        libraries={"torch": str(torch.__version__)}
        | {name: importlib.metadata.version(name) for name in LIBRARIES},
    )


def check_choices(device: str, precision: str) -> None:
    require("device", device, ("auto", "cpu", "cuda"))
    require("precision", precision, get_args(Precision))


def _processor() -> str:
    # On Linux, `platform` knows only the architecture.
    info = Path("/proc/cpuinfo")
    model = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    name = model[1] if model else platform.processor() or platform.machine()
    return f"{name} ({torch.backends.cpu.get_cpu_capability()})"
