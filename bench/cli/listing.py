"""List the suites, models, methods, data sets and metrics."""

import json
import tomllib
from argparse import ArgumentParser, Namespace
from typing import Any

from bench.choices import SUITES
from bench.cli.options import add_plugin_option
from bench.errors import require
from bench.methods import METHODS
from bench.registry import DATASETS, METRICS, MODELS

KINDS = ("suites", "models", "methods", "datasets", "metrics")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("kind", nargs="?", help=f"one of {', '.join(KINDS)} (default: all)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_plugin_option(parser)


def execute(options: Namespace) -> int:
    kinds = [require("list", options.kind, KINDS)] if options.kind else KINDS
    catalogue = {kind: items for kind, items in _catalogue().items() if kind in kinds}
    if options.json:
        print(json.dumps(catalogue[options.kind] if options.kind else catalogue, indent=1))
        return 0
    for kind, items in catalogue.items():
        print(f"{kind}:")
        width = max(len(item["name"]) for item in items)
        for item in items:
            print(f"  {item['name']:{width}}  {item['description']}")
    return 0


def _catalogue() -> dict[str, list[dict[str, Any]]]:
    suites = {
        name: tomllib.loads(path.read_text(encoding="utf-8")) for name, path in SUITES.items()
    }
    return {
        "suites": [_item(name, suite["description"]) for name, suite in suites.items()],
        "models": [_item(name, m.description, dims=m.dims) for name, m in MODELS.items()],
        "methods": [_item(name, method.description) for name, method in METHODS.items()],
        "datasets": [_item(name, entry.description) for name, entry in DATASETS.items()],
        "metrics": [_item(name, description) for name, description in METRICS.items()],
    }


def _item(name: str, description: str, **more: Any) -> dict[str, Any]:
    return {"name": name, "description": description, **more}
