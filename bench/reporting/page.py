"""report.html: one page that needs no other file, no network and no script."""

import base64
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from bench.outcome.comparison import Comparison
from bench.reporting.captions import conditions, short_names, troubles
from bench.reporting.contents import Section
from bench.reporting.ranking import legend
from bench.reporting.table import Entry, Table
from bench.reporting.tables import beaten, error_column
from bench.results import Results


def page(results: Results, sections: Sequence[Section]) -> str:
    def picture(stem: str) -> str:
        return base64.b64encode((results.folder / "figures" / f"{stem}.png").read_bytes()).decode()

    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = jinja.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.render(
        plan=results.plan,
        caveats=list(_general_caveats(results)),
        rankings=[(c.settings.title, _ranking(c), list(_caveats(c))) for c in results.comparisons],
        sections=sections,
        picture=picture,
    )


def _ranking(comparison: Comparison) -> Table:
    """Where pretraining is put to the test by one new task, that task decides."""
    settings, field = comparison.settings, comparison.entrants
    tasks = settings.new_tasks if len(settings.new_tasks) == 1 else settings.tasks
    errors = error_column(field, "rel_l2", *tasks)
    order = sorted(
        zip(errors, field, strict=True),
        key=lambda pair: math.inf if pair[0].value is None else pair[0].value,
    )
    on = short_names(settings)[tasks[0]] if len(tasks) == 1 else f"the {len(tasks)} tasks, averaged"
    return Table(
        caption=f"Relative L2 error (%) on {on}. {conditions(comparison)}.",
        columns={"rank": "#", "row": "model and method", "error": "error"},
        rows=[
            [
                Entry("" if error.value is None else str(rank)),
                Entry(e.name + " (yardstick)" * e.yardstick),
                error,
            ]
            for rank, (error, e) in enumerate(order, start=1)
        ],
        labels=2,
        notes=[legend(settings.seeds)],
    )


def _general_caveats(results: Results) -> Iterator[str]:
    plan = results.plan
    if plan.caveat:
        yield "This is the smoke profile, which only checks the plumbing: it is not a result."
    elif plan.profile == "quick":
        yield "The quick profile has small models and short training, so it cannot refute a paper."
    if any(not e.rows[1:] for comparison in results.comparisons for e in comparison.learned):
        yield "Rows with one seed cannot show whether a lead is noise. Add --seeds 3 to find out."
    if len({origin.environment.hardware for origin in plan.origins}) > 1:
        yield "The runs were made on different machines, so their times cannot be compared."


def _caveats(comparison: Comparison) -> Iterator[str]:
    yield from troubles(comparison)
    tasks: dict[str, list[str]] = {}
    for task, losers in beaten(comparison).items():
        everyone = len(losers) == len(comparison.learned) > 1
        tasks.setdefault("every learned row" if everyone else "; ".join(losers), []).append(task)
    yield from (f"On {', '.join(names)} a yardstick beats {who}." for who, names in tasks.items())
