"""The tables of a sequential run."""

from dataclasses import replace

from bench.methods import METHODS
from bench.plan.plan import Plan
from bench.reporting import continual
from bench.reporting.captions import conditions, notes, short_name
from bench.reporting.entrants import Entrant, entrants
from bench.reporting.table import Entry, Table, digits, measured, percent
from bench.results import Results

NAMES = {"model": "model", "method": "method"}
BEATEN = "*"


def summary_table(results: Results) -> Table:
    plan, field = results.plan, entrants(results)
    tasks = plan.settings.tasks
    errors = [_final_errors(entrant) for entrant in field]
    columns = [_ranked(list(column), field) for column in zip(*errors, strict=True)]
    rows = [
        [Entry(entrant.model), Entry(entrant.method), *ranked, *_scores_and_costs(entrant, plan)]
        for entrant, *ranked in zip(field, *columns, strict=True)
    ]
    cost_of = "a new task" if plan.settings.new_tasks else "a task"
    return Table(
        caption=f"Relative L2 error (%) on test data after the last task. {conditions(plan)}.",
        columns=NAMES
        | {task: short_name(task) for task in tasks}
        | {"final_error": "mean", "forgetting": "forgetting", "epoch_seconds": "s/epoch"}
        | {"trainable_parameters": "trained", "stored_parameters": "stored"}
        | {"stored_samples": "samples", "told_task": "told"},
        rows=rows,
        labels=2,
        notes=[
            f"{BEATEN} loses to a yardstick. s/epoch, parameters trained and stored, and samples "
            f"stored are for {cost_of}. Told: is given the task's identity at test time.",
            *notes(results),
        ],
    )


def transfer_table(results: Results) -> Table:
    plan, field = results.plan, entrants(results)
    learned = _stages_learned(plan)
    scratch = {entrant.model: entrant for entrant in field if entrant.method == "scratch"}
    rows = []
    for entrant in (entrant for entrant in field if not entrant.yardstick):
        matrices, baseline = entrant.matrices, scratch.get(entrant.model)
        pairs = zip(matrices, baseline.matrices, strict=True) if baseline else ()
        scores = [
            [continual.final_error(errors) for errors in matrices],
            [continual.forgetting(errors, learned) for errors in matrices],
            [continual.backward_transfer(errors, learned) for errors in matrices],
            [continual.forward_transfer(errors, alone, learned) for errors, alone in pairs],
        ]
        entries = [measured(values, percent, missing=entrant.trouble) for values in scores]
        rows.append([Entry(entrant.model), Entry(entrant.method), *entries])
    names = ("final_error", "forgetting", "backward_transfer", "forward_transfer")
    return Table(
        caption=f"Continual-learning scores, in points of relative L2 (%). {conditions(plan)}.",
        columns=NAMES | {name: name.replace("_", " ") for name in names},
        rows=rows,
        labels=2,
        notes=["Positive transfer is a gain. Forward transfer needs the same model from scratch."],
    )


def forgetting_table(entrant: Entrant, plan: Plan) -> Table:
    rows = [
        [
            Entry(str(stage), stage),
            Entry(stage_name(entrant, stage, plan)),
            *(_error(entrant, stage, task) for task in entrant.tasks),
        ]
        for stage in entrant.stages
    ]
    return Table(
        caption=(
            f"{entrant.model} with {entrant.method}: relative L2 error (%) on each task's test "
            f"data after each stage. {conditions(plan)}."
        ),
        columns={"stage": "stage", "learned": "learned"}
        | {t: short_name(t) for t in entrant.tasks},
        rows=rows,
        labels=2,
    )


def stage_name(entrant: Entrant, stage: int, plan: Plan) -> str:
    if METHODS[entrant.method].new_task is None:
        return "all tasks"
    return short_name(plan.settings.new_tasks[stage - 1]) if stage else "pretraining"


def _stages_learned(plan: Plan) -> dict[str, int]:
    return {task: plan.settings.stage_learned(task) for task in plan.settings.tasks}


def _error(entrant: Entrant, stage: int, task: str) -> Entry:
    trouble = entrant.troubles.get((stage, task), "")
    return measured(entrant.errors(stage, task), percent, missing=trouble)


def _final_errors(entrant: Entrant) -> list[Entry]:
    means = [continual.final_error(errors) for errors in entrant.matrices]
    return [
        *(_error(entrant, entrant.stages[-1], task) for task in entrant.tasks),
        measured(means, percent, missing=entrant.trouble),
    ]


def _ranked(column: list[Entry], field: list[Entrant]) -> list[Entry]:
    """Mark the lowest error, and each learned model that a yardstick beats."""
    errors = [(e.value, entrant.yardstick) for e, entrant in zip(column, field, strict=True)]
    best = min((value for value, _ in errors if value is not None), default=None)
    to_beat = [value for value, yardstick in errors if yardstick and value is not None]
    ranked = []
    for entry, (value, yardstick) in zip(column, errors, strict=True):
        beaten = value is not None and not yardstick and any(value > other for other in to_beat)
        text = BEATEN * beaten + entry.text
        ranked.append(replace(entry, text=text, best=value is not None and value == best))
    return ranked


def _scores_and_costs(entrant: Entrant, plan: Plan) -> list[Entry]:
    tasks = plan.settings.new_tasks or plan.settings.tasks
    forgetting = [
        continual.forgetting(errors, _stages_learned(plan)) for errors in entrant.matrices
    ]
    counts = ("trainable_parameters", "stored_parameters", "stored_samples")
    step, facts = METHODS[entrant.method].new_task, plan.models[entrant.model]
    told = facts.takes_label or facts.takes_examples or bool(step and step.stores and facts.parts)
    return [
        measured(forgetting, percent, missing=entrant.trouble),
        measured(entrant.cost("epoch_seconds", tasks), digits, missing=entrant.trouble),
        *(
            measured(entrant.cost(n, tasks), "{:,.0f}".format, missing=entrant.trouble)
            for n in counts
        ),
        Entry("yes" if told else "no"),
    ]
