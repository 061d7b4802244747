"""Join runs into one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bench.errors import BadInput
from bench.outcome.comparability import difference
from bench.outcome.comparison import Comparison
from bench.plan.plan import Experiment, Origin, Plan
from bench.results import Results, load_results
from bench.settings import ModelSettings
from bench.store.run_folder import RunFolder


class Member(NamedTuple):
    """One run's share in a merged experiment."""

    run: Results
    comparison: Comparison
    origins_before: int


def merge(runs: Sequence[Results], out: str | Path | None) -> Results:
    """Write a run folder with all the runs' rows. Of two alike, the one with more seeds stays."""
    plan = _merged_plan(runs)
    folder = RunFolder.default_for(plan) if out is None else RunFolder(out)
    with folder.claimed_for(plan):
        for run in reversed(runs):
            source = RunFolder(run.folder).jobs
            for key in plan.jobs.keys() & run.records.keys():
                if run.records[key].final or not folder.jobs.read(key):
                    folder.jobs.take(key, run.records[key], source)
    return load_results(folder.path)


def _merged_plan(runs: Sequence[Results]) -> Plan:
    groups: dict[str, list[Member]] = {}
    origins, profile = list[Origin](), runs[0].plan.profile
    for run in runs:
        if run.plan.profile != profile:
            raise _refusal(runs[0], run, f"profile is {profile} there, {run.plan.profile} here")
        for comparison in (c for main in run.comparisons for c in (main, *main.variations)):
            group = groups.setdefault(comparison.settings.title, [])
            for earlier in group:
                if reason := difference(earlier.comparison, comparison):
                    raise _refusal(earlier.run, run, f"{comparison.settings.title}: {reason}")
            group.append(Member(run, comparison, len(origins)))
        origins += run.plan.origins
    suite, *others = {group[0].comparison.settings.suite for group in groups.values()}
    return Plan(
        name="merged" if others else f"{suite}-merged",
        profile=profile,
        origins=tuple(origins),
        experiments=tuple(map(_joined, groups.values())),
        jobs={key: job for run in runs for key, job in run.plan.jobs.items()},
    )


def _joined(members: Sequence[Member]) -> Experiment:
    def merit(member: Member, pair: tuple[str, str]) -> tuple[bool, int]:
        entrant = member.comparison.by_name[pair]
        return entrant.trouble != "failed", len(entrant.rows)

    homes: dict[tuple[str, str], Member] = {}
    for member in members:
        for pair in member.comparison.by_name:
            if pair not in homes or merit(member, pair) > merit(homes[pair], pair):
                homes[pair] = member
    pairs = sorted(homes, key=lambda pair: homes[pair].comparison.by_name[pair].yardstick)
    rows, facts, models = [], {}, {}
    sweep: dict[str, tuple[ModelSettings, ...]] = {}
    for model, method in pairs:
        home = homes[model, method]
        experiment, methods = home.comparison.experiment, [m for n, m in pairs if n == model]
        own = (row for row in experiment.rows if (row.model, row.method) == (model, method))
        rows += [row.model_copy(update={"origin": row.origin + home.origins_before}) for row in own]
        facts[model] = experiment.models[model]
        models[model] = experiment.settings.models[model].model_copy(
            update={"methods": tuple(methods)}
        )
        sweep |= {
            name: trials for name, trials in experiment.settings.sweep.items() if name == model
        }
    experiments = [member.comparison.experiment for member in members]
    changes = {"models": models, "sweep": sweep, "seeds": 1 + max(row.seed for row in rows)}
    return Experiment(
        settings=experiments[0].settings.model_copy(update=changes),
        models=facts,
        rows=tuple(rows),
        similarity=next((each.similarity for each in experiments if each.similarity), None),
    )


def _refusal(there: Results, here: Results, reason: str) -> BadInput:
    runs = f"{there.folder} (there) and {here.folder} (here)"
    return BadInput(f"{runs} cannot be ranked together: {reason}")
