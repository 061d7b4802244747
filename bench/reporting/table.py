"""One table, written as CSV, LaTeX, Markdown or plain text. Names stay text in each."""

import csv
import io
import math
import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tabulate import tabulate

LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)


@dataclass(frozen=True)
class Entry:
    text: str
    value: float | None = None
    """What the CSV holds, unrounded; errors there are fractions."""
    best: bool = False


def measured(values: Sequence[float], show: Callable[[float], str], *, missing: str) -> Entry:
    """Return the mean over seeds and their spread, or `missing` if any seed has no value."""
    if not values or any(math.isnan(value) for value in values):
        return Entry(missing)
    mean = statistics.fmean(values)
    spread = f" ± {show(statistics.stdev(values))}" if len(set(values)) > 1 else ""
    return Entry(show(mean) + spread, mean)


def digits(value: float) -> str:
    """Three significant digits, with no exponent between 0.0001 and a million."""
    if value == 0 or not 1e-4 <= abs(value) < 1e6:
        return f"{value + 0:.2g}" if value else "0"
    return f"{value:.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def percent(fraction: float) -> str:
    return digits(100 * fraction)


def spreadsheet_text(text: str) -> str:
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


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
        heading, remark = (["caveat"], [caveat]) if caveat else ([], [])
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow([*map(spreadsheet_text, self.columns), *heading])
        for row in self.rows:
            cells = [spreadsheet_text(e.text) if e.value is None else e.value for e in row]
            writer.writerow([*cells, *remark])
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

    def latex(self) -> str:
        def line(entries: Sequence[Entry]) -> str:
            texts = [(entry.text.translate(LATEX), entry.best) for entry in entries]
            return " & ".join(rf"\textbf{{{t}}}" if best else t for t, best in texts) + r" \\"

        lines = [
            r"% Needs \usepackage{booktabs,graphicx}.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{self.caption.translate(LATEX)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(side[0] for side in self._sides())}}}",
            r"\toprule",
            line([Entry(heading) for heading in self.columns.values()]),
            r"\midrule",
            *map(line, self.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\par\smallskip\raggedright\footnotesize",
            *(note.translate(LATEX) + r"\par" for note in self.notes),
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def _sides(self) -> list[str]:
        return ["left"] * self.labels + ["right"] * (len(self.columns) - self.labels)

    def _grid(self, show: Callable[[Entry], str], style: str) -> str:
        return tabulate(
            [[show(entry) for entry in row] for row in self.rows],
            [show(Entry(heading)) for heading in self.columns.values()],
            tablefmt=style,
            colalign=self._sides(),
            disable_numparse=True,
        )


def _markdown(text: str) -> str:
    # An underscore inside a word is not emphasis, and reads better left alone.
    return re.sub(r"([\\`*\[\]<>|&$~]|\b_|_\b)", r"\\\1", text)
