"""The machine and libraries, on which timings and the last digits of errors depend."""

import importlib.metadata
import platform
import re
from pathlib import Path

import torch

from bench.errors import BadInput, require
from bench.plan.plan import Environment

LIBRARIES = ("torch", "numpy", "pytorch_wavelets", "PyWavelets", "neuraloperator", "deepxde")


def describe_environment(device: str) -> Environment:
    """`device` is "cpu", "cuda" or "auto"."""
    require("device", device, ("auto", "cpu", "cuda"))
    cuda = device != "cpu" and torch.cuda.is_available()
    if device == "cuda" and not cuda:
        raise BadInput("device 'cuda' is not available here; the nearest is 'cpu'")
    return Environment(
        device="cuda" if cuda else "cpu",
        hardware=torch.cuda.get_device_name() if cuda else _processor(),
        libraries={name: importlib.metadata.version(name) for name in LIBRARIES},
    )


def _processor() -> str:
    # On Linux, `platform` knows only the architecture.
    info = Path("/proc/cpuinfo")
    model = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    name = model[1] if model else platform.processor() or platform.machine()
    return f"{name} ({torch.backends.cpu.get_cpu_capability()})"
