"""The command that repeats a request. Addresses lose their passwords and tokens."""

import shlex
from typing import Any

from bench.datasets.readers.access import shown
from bench.resolving.request import FILE_OPTIONS, Request


def command_of(request: Request) -> str:
    words = ["python", "-m", "bench", "run", *(["--suite", request.suite] if request.suite else [])]
    for key, value in request.files.items():
        if isinstance(value, bool):
            words.append("--periodic" if value else "--no-periodic")
        else:
            for item in [value] if isinstance(value, str) else value:
                words += [FILE_OPTIONS[key], shown(item)]
    words += ["--profile", request.profile]
    if request.seeds > 1:
        words += ["--seeds", str(request.seeds)]
    if request.precision != "float32":
        words += ["--precision", request.precision]
    for kind in ("models", "methods", "tasks"):
        if names := getattr(request, kind):
            words.append(f"--{kind}={names if isinstance(names, str) else ','.join(names)}")
    for key, value in request.overrides.items():
        words += ["--set", f"{key}={_toml(value)}"]
    for file in request.plugins:
        words += ["--plugin", file]
    return shlex.join(words)


def _toml(value: Any) -> str:
    if isinstance(value, list | tuple):
        items = (f"'{shown(item)}'" if isinstance(item, str) else _toml(item) for item in value)
        return f"[{', '.join(items)}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k} = {_toml([v])[1:-1]}" for k, v in value.items()) + "}"
    return str(value).lower() if isinstance(value, bool) else shown(str(value))
