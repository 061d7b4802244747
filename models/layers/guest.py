"""Importing libraries that would otherwise change the process for everyone in it."""

import contextlib
import importlib
import importlib.resources
import io
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest import mock

import torch


@cache
def pytorch_wavelets() -> ModuleType:
    """It reads its filters through `pkg_resources`, which setuptools no longer ships."""
    resources = SimpleNamespace(
        resource_stream=lambda package, name: (importlib.resources.files(package) / name).open("rb")
    )
    with _quietly({}), _modules_replaced("pkg_resources", {"pkg_resources": resources}):
        return importlib.import_module("pytorch_wavelets")


@cache
def neuralop() -> ModuleType:
    with _quietly({"WANDB_MODE": "disabled"}):
        return importlib.import_module("neuralop")


@cache
def deepxde() -> ModuleType:
    """Return a private copy that uses torch and cannot plot.

    Importing matplotlib would write to the home folder, and a user's own deepxde may be set to
    another backend.
    """
    plotting = ("matplotlib", "matplotlib.pyplot", "mpl_toolkits", "mpl_toolkits.mplot3d")
    with (
        _quietly({"DDE_BACKEND": "pytorch"}),
        _modules_replaced(("deepxde", *plotting), dict.fromkeys(plotting, mock.MagicMock())),
        contextlib.redirect_stderr(io.StringIO()),
        # It makes a GPU the default device as soon as it sees one.
        mock.patch.object(torch, "set_default_device"),
    ):
        # Under mpirun it would take this for a request to train with Horovod.
        os.environ.pop("OMPI_COMM_WORLD_SIZE", None)
        return importlib.import_module("deepxde")


@contextlib.contextmanager
def _quietly(environment: Mapping[str, str]) -> Iterator[None]:
    """Set these variables for a while, and keep the warning filters and the output as they are."""
    with (
        mock.patch.dict(os.environ, environment),
        warnings.catch_warnings(),
        contextlib.redirect_stdout(io.StringIO()),
        torch.device("cpu"),
    ):
        yield


@contextlib.contextmanager
def _modules_replaced(
    prefixes: str | tuple[str, ...], stand_ins: Mapping[str, Any]
) -> Iterator[None]:
    def take_out() -> dict[str, ModuleType]:
        return {
            name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith(prefixes)
        }

    originals = take_out()
    sys.modules.update(stand_ins)
    try:
        yield
    finally:
        take_out()
        sys.modules.update(originals)
