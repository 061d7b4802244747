"""The papers' own tables, filled with our results, and companions that show theirs beside them."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.outcome.comparison import Comparison
from bench.outcome.measure import Measure, mean_of
from bench.reporting.captions import conditions, timing_note
from bench.reporting.ranking import legend, ranked
from bench.reporting.table import Entry, Table, count, measured, percent
from bench.reporting.tables import show_of
from bench.settings import Frozen

PAPERS = Path(__file__).parent.parent / "papers"
ERRORS = ("rel_l2", "mse", "nmae")
NOT_RUN = Measure(trouble="not run")


class PaperRow(Frozen):
    label: str
    model: str
    method: str = "scratch"
    reported: tuple[str, ...] = ()


class PaperTable(Frozen):
    """Its columns are tasks with one metric, or metrics averaged over the suites' new tasks."""

    caption: str
    suites: tuple[str, ...]
    heading: str = "Model"
    metrics: dict[str, str]
    tasks: dict[str, str] = {}
    rows: tuple[PaperRow, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Column:
    name: str
    heading: str
    metric: str
    tasks: Sequence[str]


def paper_tables(comparisons: Sequence[Comparison]) -> Iterator[tuple[str, Table]]:
    """Yield every table whose suites are all among the comparisons."""
    for path in sorted(PAPERS.glob("*.toml")):
        for name, values in tomllib.loads(path.read_text(encoding="utf-8")).items():
            layout = PaperTable(**values)
            own = [each for each in comparisons if each.settings.suite in layout.suites]
            if {each.settings.suite for each in own} == set(layout.suites):
                filled, stem = Filled(layout, own), f"{path.stem}_{name}"
                if filled.tasks:
                    yield stem, filled.as_printed()
                    yield f"{stem}_reported", filled.beside_reported()
                if filled.tasks and not layout.tasks:
                    yield f"{stem}_problems", filled.by_problem()


class Filled:
    def __init__(self, layout: PaperTable, comparisons: Sequence[Comparison]) -> None:
        self.layout, self.comparisons = layout, comparisons
        self.homes = {task: each for each in comparisons for task in each.settings.tasks}
        new = [task for each in comparisons for task in each.settings.new_tasks]
        self.tasks = [task for task in layout.tasks if task in self.homes] if layout.tasks else new
        self.entrants = {pair: e for each in comparisons for pair, e in each.by_name.items()}
        self.one_machine = len({m for each in comparisons for m in each.machines}) == 1
        self.legend = [legend(max(each.settings.seeds for each in comparisons))] * any(
            metric in ERRORS for metric in layout.metrics
        )

    def as_printed(self) -> Table:
        rows, columns = self.layout.rows, self._columns(self.tasks)
        cells = [self._with_sample_spread(rows, column) for column in columns]
        spread = ["± is the deviation over test samples, as in the paper."] * (
            "rel_l2" in self.layout.metrics
        )
        return Table(
            caption=self._caption("Our results", spread=not spread),
            columns={"row": self.layout.heading} | {c.name: c.heading for c in columns},
            rows=[[self._label(row), *entries] for row, *entries in zip(rows, *cells, strict=True)],
            labels=1,
            notes=[*self.legend, *spread, *self._notes()],
        )

    def beside_reported(self) -> Table:
        rows, headings, cells = self._all_rows(), {"row": self.layout.heading}, []
        for number, column in enumerate(self._columns(self.tasks)):
            headings |= {column.name: column.heading, f"{column.name}_reported": "reported"}
            cells.append(self._entries(rows, column))
            cells.append([Entry(row.reported[number] if row.reported else "") for row in rows])
        return Table(
            caption=self._caption("Ours beside the reported figures"),
            columns=headings,
            rows=[[self._label(row), *entries] for row, *entries in zip(rows, *cells, strict=True)],
            labels=1,
            notes=[
                *self.legend,
                "The reported figures are the paper's, on its own data and with its own sizes and "
                "training, so the comparison is only indicative. Rows without them are ours alone.",
                *self._notes(),
            ],
        )

    def by_problem(self) -> Table:
        rows, lines = self._all_rows(), []
        for name, tasks in {**{task: [task] for task in self.tasks}, "average": self.tasks}.items():
            cells = [self._entries(rows, column) for column in self._columns(tasks)]
            lines += [[Entry(name), self._label(r), *e] for r, *e in zip(rows, *cells, strict=True)]
        return Table(
            caption=self._caption("Each problem, then the average"),
            columns={"problem": "Problem", "row": self.layout.heading} | self.layout.metrics,
            rows=lines,
            labels=2,
            notes=[*self.legend, *self._notes()],
        )

    def _caption(self, what: str, *, spread: bool = True) -> str:
        return f"{self.layout.caption} {what}: {conditions(*self.comparisons, spread=spread)}."

    def _columns(self, tasks: Sequence[str]) -> list[Column]:
        layout = self.layout
        if layout.tasks:
            (metric,) = layout.metrics
            return [Column(t, heading, metric, [t]) for t, heading in layout.tasks.items()]
        return [
            Column(metric, heading, metric, tasks) for metric, heading in layout.metrics.items()
        ]

    def _all_rows(self) -> list[PaperRow]:
        printed = {(row.model, row.method) for row in self.layout.rows}
        added = [e for pair, e in self.entrants.items() if pair not in printed]
        return [
            *self.layout.rows,
            *(PaperRow(label=e.name, model=e.model, method=e.method) for e in added),
        ]

    def _measure(self, model: str, method: str, metric: str, tasks: Sequence[str]) -> Measure:
        evaluation = "train" if metric.endswith(("seconds", "parameters")) else "test"
        if metric.endswith("seconds") and not self.one_machine:
            return Measure(trouble="machines differ")
        found = [
            task in self.homes and self.homes[task].by_name.get((model, method)) for task in tasks
        ]
        pairs = zip(found, tasks, strict=True)
        return mean_of(
            [e.measure(metric, t, evaluation=evaluation) if e else NOT_RUN for e, t in pairs]
        )

    def _entries(self, rows: Sequence[PaperRow], column: Column) -> list[Entry]:
        metric, show = column.metric, show_of(column.metric)
        measures = [self._measure(row.model, row.method, metric, column.tasks) for row in rows]
        if metric not in ERRORS:
            return [measured(measure, show) for measure in measures]
        yardsticks = {pair for pair, entrant in self.entrants.items() if entrant.yardstick}
        # Even where the yardsticks have no row, they mark those that they beat.
        unseen = [self._measure(*pair, metric, column.tasks) for pair in yardsticks]
        return ranked(
            measures, [(row.model, row.method) in yardsticks for row in rows], show, unseen
        )

    def _with_sample_spread(self, rows: Sequence[PaperRow], column: Column) -> list[Entry]:
        entries = self._entries(rows, column)
        if column.metric != "rel_l2":
            return entries
        spreads = [self._measure(row.model, row.method, "rel_l2_std", column.tasks) for row in rows]
        return [
            e
            if spread.trouble
            else replace(e, text=f"{e.text.partition(' ±')[0]} ± {percent(spread.mean)}")
            for e, spread in zip(entries, spreads, strict=True)
        ]

    def _label(self, row: PaperRow) -> Entry:
        size = self._measure(row.model, row.method, "parameters", self.tasks[:1])
        return Entry(row.label.replace("{parameters}", size.trouble or count(size.mean)))

    def _notes(self) -> list[str]:
        notes = list(self.layout.notes)
        if not self.layout.tasks:
            notes.append(f"The average is over {', '.join(self.tasks)}.")
        if "epoch_seconds" in self.layout.metrics and self.one_machine:
            notes.append(timing_note(self.comparisons[0]))
        if self.comparisons[0].plan.profile != "paper":
            notes.append(
                "This profile departs from the paper's models and training; each suite's summary "
                "table lists how."
            )
        return notes
