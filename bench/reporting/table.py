"""One table, written as CSV, Markdown or plain text. Names stay text in each."""

import csv
import io
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tabulate import tabulate

from bench.outcome.measure import Measure


@dataclass(frozen=True)
class Entry:
    text: str
    value: float | None = None
    """What the CSV holds, unrounded; errors there are fractions."""
    best: bool = False
    ci95: float | None = None
    p: float | None = None
    """Of the paired test against the column's best row."""


def measured(measure: Measure, show: Callable[[float], str]) -> Entry:
    if measure.trouble:
        return Entry(measure.trouble)
    if math.isinf(measure.mean):
        return Entry("never", measure.mean)
    spread = f" ± {show(interval)}" if (interval := measure.interval) else ""
    return Entry(show(measure.mean) + spread, measure.mean, ci95=interval)


def digits(value: float) -> str:
    """Three significant digits, with no exponent between 0.0001 and a million."""
    if value == 0 or not 1e-4 <= abs(value) < 1e6:
        return f"{value:.2e}" if value else "0"
    return f"{value:.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def percent(fraction: float) -> str:
    return digits(100 * fraction)


def count(value: float) -> str:
    return f"{value:,.0f}"


def spreadsheet_text(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


@dataclass(frozen=True)
class Table:
    caption: str
    columns: dict[str, str]
    """Each column's name in the CSV, and its heading elsewhere."""
    rows: list[list[Entry]]
    labels: int
    """How many columns, from the left, name the row."""
    notes: Sequence[str] = ()

    def csv(self, caveat: str = "") -> str:
        """A CSV file has no caption, so a caveat gets a column."""
        columns: list[list[object]] = []
        for name, *entries in zip(self.columns, *self.rows, strict=True):
            columns.append([name, *(e.text if e.value is None else e.value for e in entries)])
            for extra in ("ci95", "p"):
                if any(getattr(entry, extra) is not None for entry in entries):
                    columns.append([f"{name}_{extra}", *(getattr(e, extra) for e in entries)])
        if caveat:
            columns.append(["caveat", *[caveat] * len(self.rows)])
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row]
            for row in zip(*columns, strict=True)
        )
        return text.getvalue()

    def plain(self) -> str:
        body = self._grid(lambda entry: entry.text, "simple")
        return "\n\n".join([self.caption, body, "\n".join(self.notes)]).rstrip()

    def markdown(self) -> str:
        body = self._grid(
            lambda e: f"**{_markdown(e.text)}**" if e.best else _markdown(e.text), "pipe"
        )
        notes = "\n".join(f"- {_markdown(note)}" for note in self.notes)
        return "\n\n".join([_markdown(self.caption), body, notes]).rstrip() + "\n"

    def sides(self) -> list[str]:
        return ["left"] * self.labels + ["right"] * (len(self.columns) - self.labels)

    def _grid(self, show: Callable[[Entry], str], style: str) -> str:
        return tabulate(
            [[show(entry) for entry in row] for row in self.rows],
            [show(Entry(heading)) for heading in self.columns.values()],
            tablefmt=style,
            colalign=self.sides(),
            disable_numparse=True,
        )


def _markdown(text: str) -> str:
    # An underscore inside a word is not emphasis, and reads better left alone.
    return re.sub(r"([\\`*\[\]<>|&$~]|\b_|_\b)", r"\\\1", text)
