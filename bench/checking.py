"""Set a model up at the smoke profile's size, and put it through the contract's checks."""

from collections.abc import Mapping
from typing import Any

from bench.architecture import architecture_schema
from bench.contract import Verdict, check_contract
from bench.errors import BadInput, require
from bench.execution.worker import Worker
from bench.methods import Step
from bench.plan.curriculum import Curriculum
from bench.plan.environment import describe_environment
from bench.plan.planner import JobBoard, ModelPlanner
from bench.plugins import Files, load_plugins
from bench.registry import MODELS
from bench.resolving.request import Request
from bench.settings import Settings


def check(
    model: str, *, plugins: Files = (), settings: Mapping[str, Any] | None = None
) -> dict[int, list[Verdict]]:
    """Return the verdicts for each number of dimensions that the model declares."""
    load_plugins(plugins)
    # This imports an installed model, whose decorator then declares its dimensions.
    architecture_schema(require("model", model, MODELS))
    request = Request(
        suite="sequential_1d", profile="smoke", models=[model], overrides=settings or {}
    )
    # In a worker, as in a run: what cannot get there fails here too.
    with Worker([model]) as worker:
        return {
            dims: _verdicts(model, request.resolve(dims)[0], worker) for dims in MODELS[model].dims
        }


def _verdicts(model: str, settings: Settings, worker: Worker) -> list[Verdict]:
    try:
        curriculum = Curriculum(settings, settings.models[model])
    except BadInput as error:
        return [Verdict("construction", False, str(error))]
    job = ModelPlanner(curriculum, JobBoard(describe_environment("cpu"))).train(
        settings.tasks[:1], Step(), seed=0
    )
    return worker.call(check_contract, job)
