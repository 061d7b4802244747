"""The tables of every comparison: errors by task, further set, metric and channel."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from bench.methods import METHODS
from bench.outcome.comparison import Comparison
from bench.outcome.entrant import Entrant
from bench.outcome.measure import Measure
from bench.reporting import continual
from bench.reporting.captions import (
    conditions,
    data_notes,
    described,
    machine_letter,
    notes,
    short_names,
    troubles,
)
from bench.reporting.ranking import legend, ranked
from bench.reporting.table import Entry, Table, count, digits, measured, percent

Columns = Mapping[tuple[str, str], Sequence[Entry]]
"""By the column's name in a CSV file, and its heading."""

SCORES = {"rel_l2": "rel. L2 (%)", "nmae": "NMAE (%)", "mse": "MSE", "rmse": "RMSE"}
SCORES |= {"nrmse": "nRMSE", "crmse": "cRMSE", "brmse": "bRMSE", "max_error": "max"}
SCORES |= {f"frmse_{band}": f"fRMSE {band}" for band in ("low", "mid", "high")} | {"vrmse": "VRMSE"}


def table_of(
    entrants: Sequence[Entrant], caption: str, columns: Columns, remarks: Sequence[str] = ()
) -> Table:
    rows = zip(entrants, *columns.values(), strict=True)
    return Table(
        caption=caption,
        columns={"model": "model", "method": "method"} | dict(list(columns)),
        rows=[
            [Entry(entrant.model), Entry(entrant.method), *entries] for entrant, *entries in rows
        ],
        labels=2,
        notes=remarks,
    )


def error_column(
    entrants: Sequence[Entrant], metric: str, *tasks: str, evaluation: str = "test"
) -> list[Entry]:
    measures = [entrant.measure(metric, *tasks, evaluation=evaluation) for entrant in entrants]
    return ranked(measures, [entrant.yardstick for entrant in entrants], show_of(metric))


def cost_column(entrants: Sequence[Entrant], metric: str, *tasks: str) -> list[Entry]:
    return [measured(entrant.cost(metric, *tasks), show_of(metric)) for entrant in entrants]


def machine_column(comparison: Comparison, entrants: Sequence[Entrant]) -> Columns:
    letters = [Entry(machine_letter(comparison, entrant.hardware)) for entrant in entrants]
    return {("machine", "machine"): letters} if comparison.machines[1:] else {}


def show_of(metric: str) -> Callable[[float], str]:
    if metric.startswith(("rel_l2", "nmae")):
        return percent
    return count if metric.endswith(("parameters", "samples")) else digits


def summary_table(comparison: Comparison) -> Table:
    settings, field = comparison.settings, comparison.entrants
    costly = settings.new_tasks or settings.tasks
    columns = dict(_errors_by_task(comparison, "test"))
    if settings.new_tasks:
        scores = [continual.over_seeds(continual.forgetting, entrant) for entrant in field]
        columns["forgetting", "forgetting"] = [measured(score, percent) for score in scores]
    columns["epoch_seconds", "s/epoch"] = cost_column(field, "epoch_seconds", *costly)
    columns |= machine_column(comparison, field)
    columns["trainable_parameters", "trained"] = cost_column(field, "trainable_parameters", *costly)
    key = (
        f"s/epoch and parameters trained are for {'a new task' if settings.new_tasks else 'a task'}"
    )
    if settings.tasks[1:]:
        columns["stored_parameters", "stored"] = cost_column(field, "stored_parameters", *costly)
        columns["stored_samples", "samples"] = cost_column(field, "stored_samples", *costly)
        columns["told_task", "told"] = [Entry("yes" if _told(e) else "no") for e in field]
        key += ", as are the parameters and samples stored. Told: knows the task at test time"
    when = " after the last task" * bool(settings.new_tasks)
    caption = f"Relative L2 error (%) on test data{when}. {conditions(comparison)}."
    return table_of(
        field, caption, columns, [f"{legend(settings.seeds)} {key}.", *notes(comparison)]
    )


def evaluation_table(comparison: Comparison, evaluation: str) -> Table:
    caption = f"Relative L2 error (%) on {described(evaluation)}. {conditions(comparison)}."
    reasons = [note for note in troubles(comparison) if f" on {evaluation}:" in note]
    columns = dict(_errors_by_task(comparison, evaluation))
    return table_of(
        comparison.entrants, caption, columns, [legend(comparison.settings.seeds), *reasons]
    )


def scores_table(comparison: Comparison) -> Table:
    settings, field = comparison.settings, comparison.entrants
    columns = {
        (m, heading): error_column(field, m, *settings.tasks) for m, heading in SCORES.items()
    }
    columns = {
        name: c for name, c in columns.items() if any(entry.value is not None for entry in c)
    }
    over = ", averaged over the tasks" * bool(settings.tasks[1:])
    caption = f"Every error measure on test data{over}. {conditions(comparison)}."
    return table_of(field, caption, columns, [legend(settings.seeds), *data_notes(settings)])


def channels_table(comparison: Comparison) -> Table | None:
    settings, field = comparison.settings, comparison.entrants
    columns = {
        (f"{task}[{channel}]", f"{name}: {channel}" if settings.tasks[1:] else channel): (
            error_column(field, f"rel_l2[{channel}]", task)
        )
        for task, name in short_names(settings).items()
        for channel in settings.data[task].channels
        if settings.data[task].channels[1:]
    }
    caption = f"Relative L2 error (%) of each channel on test data. {conditions(comparison)}."
    return table_of(field, caption, columns, [legend(settings.seeds)]) if columns else None


def beaten(comparison: Comparison) -> dict[str, list[str]]:
    """Return, by task, the learned entrants that lose to a yardstick."""
    losses: dict[str, list[str]] = {}
    for task, name in short_names(comparison.settings).items():
        errors: dict[Entrant, Measure] = {e: e.measure("rel_l2", task) for e in comparison.entrants}
        for entrant in comparison.learned:
            if any(errors[entrant].mean > m.mean for e, m in errors.items() if e.yardstick):
                losses.setdefault(name, []).append(entrant.name)
    return losses


def _errors_by_task(
    comparison: Comparison, evaluation: str
) -> Iterator[tuple[tuple[str, str], Sequence[Entry]]]:
    settings, field = comparison.settings, comparison.entrants
    names = {
        task: name
        for task, name in short_names(settings).items()
        if any(spec.evaluation == evaluation for spec in settings.data[task].held_out)
    }
    for task, name in names.items():
        # A user's task may be named like another column.
        clash = task in ("model", "method", "final_error", "forgetting", "machine")
        yield (
            (f"task_{task}" if clash else task, name),
            error_column(field, "rel_l2", task, evaluation=evaluation),
        )
    if len(names) > 1:
        yield ("final_error", "mean"), error_column(field, "rel_l2", *names, evaluation=evaluation)


def _told(entrant: Entrant) -> bool:
    step, facts = METHODS[entrant.method].new_task, entrant.experiment.models[entrant.model]
    return facts.takes_label or facts.takes_examples or bool(step and step.stores and facts.parts)
