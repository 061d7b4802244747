"""pytorch_wavelets, imported without the `pkg_resources` that setuptools no longer ships."""

import importlib
import importlib.resources
import sys
from functools import cache
from types import ModuleType


@cache
def pytorch_wavelets() -> ModuleType:
    stand_in = ModuleType("pkg_resources")
    vars(stand_in)["resource_stream"] = lambda package, name: (
        importlib.resources.files(package).joinpath(name).open("rb")
    )
    sys.modules.setdefault("pkg_resources", stand_in)
    try:
        return importlib.import_module("pytorch_wavelets")
    finally:
        if sys.modules["pkg_resources"] is stand_in:
            del sys.modules["pkg_resources"]
