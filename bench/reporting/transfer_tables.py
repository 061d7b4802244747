"""The tables of a comparison that has new tasks: what was forgotten, and what pretraining paid."""

from bench.methods import METHODS
from bench.outcome.comparison import Comparison
from bench.outcome.entrant import Entrant
from bench.outcome.measure import Measure
from bench.reporting import continual
from bench.reporting.captions import conditions, short_names, timing_note
from bench.reporting.ranking import legend
from bench.reporting.table import Entry, Table, digits, measured, percent
from bench.reporting.tables import SCORES, cost_column, error_column, machine_column, table_of


def transfer_table(comparison: Comparison) -> Table:
    field = [entrant for entrant in comparison.entrants if not entrant.yardstick]
    scores = {
        "final_error": [entrant.measure("rel_l2", *comparison.settings.tasks) for entrant in field],
        "forgetting": [continual.over_seeds(continual.forgetting, e) for e in field],
        "backward_transfer": [continual.over_seeds(continual.backward_transfer, e) for e in field],
        "forward_transfer": [
            continual.over_seeds(continual.forward_transfer, e, e.scratch)
            if e.scratch
            else Measure(trouble="n/a")
            for e in field
        ],
    }
    return table_of(
        field,
        f"Continual-learning scores, in points of relative L2 (%). {conditions(comparison)}.",
        {(n, n.replace("_", " ")): [measured(m, percent) for m in ms] for n, ms in scores.items()},
        ["Positive transfer is a gain. Forward transfer needs the same model from scratch."],
    )


def adaptation_table(comparison: Comparison) -> Table:
    settings, field = comparison.settings, comparison.entrants
    new = settings.new_tasks
    columns = {(m, SCORES[m]): error_column(field, m, *new) for m in ("rel_l2", "mse", "nmae")}
    for metric, heading in {
        "epoch_seconds": "s/epoch",
        "train_seconds": "training (s)",
        "seconds_to_scratch_error": "to scratch's error (s)",
    }.items():
        columns[metric, heading] = cost_column(field, metric, *new)
    columns["pretraining_seconds", "pretraining (s)"] = [
        measured(_pretraining(e), digits) for e in field
    ]
    return table_of(
        field,
        f"The new task{'s, averaged' * bool(new[1:])}: errors on test data after the last stage, "
        f"and training times. {conditions(comparison)}.",
        {**columns, **machine_column(comparison, field)},
        [
            legend(settings.seeds),
            "To scratch's error: the training time at the first validation check as good as the "
            "same model's best from scratch; never, if some task or seed does not get there.",
            timing_note(comparison),
        ],
    )


def forgetting_table(comparison: Comparison, entrant: Entrant) -> Table:
    names = short_names(comparison.settings)
    rows = [
        [
            Entry(str(stage), stage),
            Entry(stage_name(comparison, entrant, stage)),
            *(measured(entrant.measure("rel_l2", task, stage=stage), percent) for task in names),
        ]
        for stage in entrant.stages
    ]
    return Table(
        caption=(
            f"{entrant.model} with {entrant.method}: relative L2 error (%) on each task's test "
            f"data after each stage. {conditions(comparison)}."
        ),
        columns={"stage": "stage", "learned": "learned"}
        | {
            f"task_{task}" if task in ("stage", "learned") else task: n for task, n in names.items()
        },
        rows=rows,
        labels=2,
    )


def stage_name(comparison: Comparison, entrant: Entrant, stage: int) -> str:
    if METHODS[entrant.method].new_task is None:
        return "all tasks"
    settings = comparison.settings
    return short_names(settings)[settings.new_tasks[stage - 1]] if stage else "pretraining"


def _pretraining(entrant: Entrant) -> Measure:
    """From scratch, a new task owes nothing to the trainings before it."""
    tasks = entrant.experiment.settings.pretraining_tasks
    if METHODS[entrant.method].pretraining.fresh:
        return Measure(trouble="none")
    mean = entrant.cost("train_seconds", *tasks)
    return Measure({seed: value * len(tasks) for seed, value in mean.by_seed.items()}, mean.trouble)
