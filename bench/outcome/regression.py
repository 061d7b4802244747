"""What changed between two runs, and whether by more than their noise."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from bench.errors import BadInput
from bench.plan.plan import Plan
from bench.store.run_folder import RunFolder, first_difference

ERROR_TOLERANCE = 0.10
TIME_TOLERANCE = 0.15
# The deviation of one log ratio, where too few are at hand to measure it. docs/regressions.md says
# where these come from.
USUAL_ERROR_NOISE = 0.10
USUAL_TIME_NOISE = 0.10
FEWEST_TO_MEASURE = 3
STANDARD_ERRORS = 2
# Below this a relative error is float32's rounding.
ROUNDING = 1e-5
ROW = ["suite", "model", "method"]

Verdict = Literal["regression", "better", "same", "not judged"]


@dataclass(frozen=True)
class Change:
    suite: str
    model: str
    method: str
    quantity: str
    verdict: Verdict
    base: float = math.nan
    new: float = math.nan
    limit: float = math.nan
    """The ratio of new to base beyond which it is a regression."""
    remark: str = ""


@dataclass(frozen=True)
class Changes:
    changes: Sequence[Change]

    @property
    def ok(self) -> bool:
        return all(change.verdict != "regression" for change in self.changes)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(map(vars, self.changes))


def compare(
    base: str | Path,
    new: str | Path,
    *,
    error_tolerance: float = ERROR_TOLERANCE,
    time_tolerance: float = TIME_TOLERANCE,
) -> Changes:
    """Do what `python -m bench compare` does. Only `run.json` and `metrics.csv` are read."""
    for name, tolerance in {"error": error_tolerance, "time": time_tolerance}.items():
        if not tolerance >= 0:
            raise BadInput(f"the {name} tolerance is {tolerance}; it should be 0 or more")
    folders = RunFolder(base), RunFolder(new)
    plans = [folder.plan() for folder in folders]
    if reason := _other_data(*plans):
        raise BadInput(f"{base} (there) and {new} (here) cannot be compared: {reason}")
    # Merged runs may have several machines each.
    timed_alike = len({o.environment.hardware for plan in plans for o in plan.origins}) == 1
    before, after = (_rows(folder.path / "metrics.csv") for folder in folders)
    changes: list[Change] = []
    for row in before | after:
        if row in before and row in after:
            pairs = before[row].add_suffix("_base").join(after[row].add_suffix("_new"), how="inner")
            changes += _errors(row, pairs, error_tolerance)
            changes += _time(row, pairs, time_tolerance, timed_alike)
        else:
            place = base if row in before else new
            changes.append(Change(*row, "all", "not judged", remark=f"only in {place}"))
    if all(change.verdict == "not judged" for change in changes):
        raise BadInput(f"{base} and {new} have no result in common")
    return Changes(changes)


def _other_data(base: Plan, new: Plan) -> str:
    """Models and training may differ, as that is what is being judged. The test may not."""
    there, here = (
        {
            f"{settings.title}: {task}": {"stage": settings.stage_learned(task)}
            | {key: value for key, value in data.outline().items() if key != "train"}
            for settings in (experiment.settings for experiment in plan.experiments)
            for task, data in settings.data.items()
        }
        for plan in (base, new)
    )
    shared = [{task: each[task] for task in there if task in here} for each in (there, here)]
    return first_difference(
        {"profile": base.profile} | shared[0], {"profile": new.profile} | shared[1]
    )


def _rows(path: Path) -> dict[tuple[str, str, str], pd.DataFrame]:
    """Return each row's values at the last stage that has them."""
    place = ["metric", "evaluation", "task", "seed"]
    try:
        text = dict.fromkeys([*ROW, "task", "evaluation", "status"], str)
        table = pd.read_csv(
            path, dtype=text | {"value": float}, keep_default_na=False, na_values=[""]
        )
        table = table[[*ROW, *place, "stage", "value", "status"]]
        table = table[table["metric"].isin(["rel_l2", "epoch_seconds", "reference_seconds"])]
        table = table[table["status"] != "n/a"].sort_values("stage", kind="stable")
        table = table.drop_duplicates([*ROW, *place], keep="last").sort_index()
    except FileNotFoundError:
        raise BadInput(
            f"{path.parent} has no metrics.csv; repeat its command to finish it"
        ) from None
    except (ValueError, KeyError):
        raise BadInput(f"{path} is damaged; `report` writes it anew") from None
    return {
        (str(suite), str(model), str(method)): rows.set_index(place)[["value", "status"]]
        for (suite, model, method), rows in table.groupby(ROW, sort=False)
    }


def _errors(row: tuple[str, str, str], pairs: pd.DataFrame, tolerance: float) -> Iterator[Change]:
    errors = pairs.query("metric == 'rel_l2' and not evaluation.str.startswith('validation')")
    for (evaluation, task), seeds in errors.groupby(["evaluation", "task"], sort=False):
        quantity = f"error on {task}" + f", {evaluation}" * (evaluation != "test")
        was, now = (set(seeds[f"status_{side}"]) - {"ok"} for side in ("base", "new"))
        if was or now:
            verdict: Verdict = "not judged" if was and now else "regression" if now else "better"
            remark = f"was {min(was, default='ok')}, is {min(now, default='ok')}"
            yield Change(*row, quantity, verdict, remark=remark)
        else:
            values = seeds[["value_base", "value_new"]]
            verdict, limit = _judge(values.clip(lower=ROUNDING), tolerance, USUAL_ERROR_NOISE)
            yield Change(*row, quantity, verdict, *_typical(values), limit)


def _time(
    row: tuple[str, str, str], pairs: pd.DataFrame, tolerance: float, timed_alike: bool
) -> Iterator[Change]:
    """Every task and seed is one more measurement of the same code's speed."""
    epochs, paces = (
        pairs.query(f"metric == '{metric}'").droplevel(0)[["value_base", "value_new"]].dropna()
        for metric in ("epoch_seconds", "reference_seconds")
    )
    if epochs.empty:
        return
    verdict, limit = _judge(epochs, tolerance, USUAL_TIME_NOISE)
    # A run of format version 1 or 2 has no reference times.
    paced, remark = epochs / paces if len(paces) == len(epochs) else epochs, ""
    if not timed_alike:
        verdict, remark = "not judged", "other hardware"
    elif verdict != "same" and _judge(paced, tolerance, USUAL_TIME_NOISE)[0] != verdict:
        before, after = _typical(paces)
        verdict, remark = "same", f"the machine's reference work took {after / before - 1:+.0%}"
    yield Change(*row, "seconds per epoch", verdict, *_typical(epochs), limit, remark)


def _judge(values: pd.DataFrame, tolerance: float, usual_noise: float) -> tuple[Verdict, float]:
    ratios = [math.log(new / base) for base, new in values.to_numpy()]
    noise = statistics.stdev(ratios) if len(ratios) >= FEWEST_TO_MEASURE else usual_noise
    limit = math.log1p(tolerance) + STANDARD_ERRORS * noise / math.sqrt(len(ratios))
    change = statistics.fmean(ratios)
    return "regression" if change > limit else "better" if change < -limit else "same", math.exp(
        limit
    )


def _typical(values: pd.DataFrame) -> tuple[float, float]:
    """Geometric means, whose ratio is the one that is judged."""
    base, new = values.pow(1 / len(values)).prod()
    return base, new
