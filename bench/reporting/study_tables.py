"""The tables of what a suite may add: a sweep, other task orders, and fewer samples."""

from collections.abc import Callable

from bench.outcome.comparison import Comparison
from bench.outcome.measure import Measure, mean_of
from bench.reporting import continual
from bench.reporting.captions import conditions, listed, short_names
from bench.reporting.ranking import legend, ranked
from bench.reporting.table import Entry, Table, measured, percent
from bench.reporting.tables import table_of


def sweep_table(comparison: Comparison) -> Table | None:
    rows = []
    for (model, method), trials in comparison.trials.items():
        for number, trial in enumerate(trials if trials[1:] else ()):
            chosen = trial.rows[0].trial == comparison.by_name[model, method].rows[0].trial
            changes = listed(comparison.settings.trials(model)[number].trial) or "no change"
            names = map(Entry, (model, method, changes))
            error = measured(comparison.validation_error(trial), percent)
            rows.append(
                [
                    *names,
                    Entry(str(number + 1), number + 1),
                    error,
                    Entry("yes" if chosen else "no"),
                ]
            )
    names_of = ("model", "method", "settings", "trial", "validation_error", "chosen")
    caption = f"The sweep: mean relative L2 error (%) on validation data. {conditions(comparison)}."
    columns = {name: name.replace("_", " ") for name in names_of}
    return Table(caption=caption, columns=columns, rows=rows, labels=3) if rows else None


def orders_table(comparison: Comparison) -> Table | None:
    orders = [comparison, *variations(comparison, "order")]
    if not orders[1:]:
        return None
    field, tasks, names = (
        comparison.entrants,
        comparison.settings.tasks,
        short_names(comparison.settings),
    )
    errors = [across(comparison, o, lambda e: e.measure("rel_l2", *tasks)) for o in orders]
    forgetting = [
        across(comparison, o, lambda e: continual.over_seeds(continual.forgetting, e))
        for o in orders
    ]
    yardsticks = [entrant.yardstick for entrant in field]
    columns = {(f"order_{n}", f"order {n}"): ranked(e, yardsticks) for n, e in enumerate(errors, 1)}
    columns["final_error", "mean"] = ranked(
        [mean_of(m) for m in zip(*errors, strict=True)], yardsticks
    )
    columns["forgetting", "forgetting"] = [
        measured(mean_of(m), percent) for m in zip(*forgetting, strict=True)
    ]
    key = [
        f"Order {number}: {', '.join(names[task] for task in order.settings.new_tasks)}."
        for number, order in enumerate(orders, start=1)
    ]
    caption = (
        f"Mean relative L2 error (%) after the last task, by task order. {conditions(comparison)}."
    )
    return table_of(field, caption, columns, [legend(comparison.settings.seeds), *key])


def samples_table(comparison: Comparison) -> Table | None:
    errors, field = errors_by_samples(comparison), comparison.entrants
    if len(errors) < 2:
        return None
    yardsticks = [entrant.yardstick for entrant in field]
    return table_of(
        field,
        "Relative L2 error (%) on the new tasks' test data, by their number of training samples. "
        f"{conditions(comparison)}.",
        {(f"samples_{n}", f"{n:,} samples"): ranked(e, yardsticks) for n, e in errors.items()},
        [legend(comparison.settings.seeds), "Every column has the same number of training steps."],
    )


def errors_by_samples(comparison: Comparison) -> dict[int, list[Measure]]:
    new = comparison.settings.new_tasks
    return {
        each.settings.data[new[0]].train.samples: across(
            comparison, each, lambda e: e.measure("rel_l2", *new)
        )
        for each in (*variations(comparison, "samples"), comparison)
        if new
    }


def variations(comparison: Comparison, kind: str) -> list[Comparison]:
    return [each for each in comparison.variations if each.settings.variation.startswith(kind)]


def across(
    main: Comparison, variation: Comparison, measure: Callable[..., Measure]
) -> list[Measure]:
    """Measure each of the main entrants in the variation. After a merge, some may be absent."""
    found = variation.by_name
    return [measure(found[p]) if p in found else Measure(trouble="not run") for p in main.by_name]
