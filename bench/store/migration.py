"""Bring the plan of an earlier format version up to date. Records and weights need no change."""

import math
from typing import Any

from bench.datasets.dataset import FLOAT_BYTES

Json = dict[str, Any]


def from_version_1(plan: Json) -> Json:
    """It held one experiment, whose tasks were all generated with one shape."""
    settings = plan["settings"]
    data, dims = settings.pop("data"), settings.pop("dims")
    grid, frames = [data["points"]] * dims, data["input_frames"] + data["output_frames"]

    def spec(old: Json) -> Json:
        size = FLOAT_BYTES * frames * math.prod(grid)
        return old | {"evaluation": old["split"], "sample_bytes": size}

    lessons, held_out = {}, {}
    for job in plan["jobs"].values():
        for lesson in job.get("memory", []) + job.get("lessons", []):
            lesson.update(train=spec(lesson["train"]), validation=spec(lesson["validation"]))
            lesson["task"]["horizon"] = data["output_frames"]
        for lesson in job.get("lessons", []):
            lessons[lesson["task"]["name"]] = lesson
        for cell in job.get("cells", []):
            cell["task"]["horizon"] = data["output_frames"]
            held_out[cell["task"]["name"]] = cell["data"] = [spec(old) for old in cell["data"]]
    problem = {"grid": grid} | {key: data[key] for key in ("input_frames", "output_frames")}
    settings["data"] = {
        task: {"problem": problem, "held_out": held_out[task]}
        | {key: lessons[task][key] for key in ("train", "homogeneous")}
        for task in settings["pretraining_tasks"] + settings["new_tasks"]
    }
    for name, model in settings["models"].items():
        model["base"] = name
    return {
        "name": settings["suite"],
        "profile": settings["profile"],
        "origins": [{"command": ""} | {key: plan[key] for key in ("code_version", "environment")}],
        "experiments": [{key: plan[key] for key in ("settings", "models", "rows")}],
        "jobs": plan["jobs"],
    }
