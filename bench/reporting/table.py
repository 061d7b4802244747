"""One table, written as CSV, LaTeX, Markdown or plain text. Names stay text in each."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tabulate import tabulate

from bench.outcome.measure import Measure

LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)
# A longer table would run off a LaTeX page, so it goes on in another.
ROWS_PER_PAGE = 28
ACCENTS = set("\u0300\u0301\u0302\u0303\u0308\u030a\u0327")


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

    def latex(self) -> str:
        def line(entries: Sequence[Entry]) -> str:
            texts = [(_latex(entry.text), entry.best) for entry in entries]
            return " & ".join(rf"\textbf{{{t}}}" if best else t for t, best in texts) + r" \\"

        lines = [r"% Needs \usepackage{booktabs}; with graphicx a wide table shrinks to the page."]
        for start in range(0, len(self.rows), ROWS_PER_PAGE):
            last = start + ROWS_PER_PAGE >= len(self.rows)
            lines += [
                r"\begin{table}",
                r"\centering",
                r"\providecommand{\resizebox}[3]{#3}",
                rf"\caption{{{_latex(self.caption)}{' (Continued.)' * bool(start)}}}",
                r"\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\small%",
                rf"\begin{{tabular}}{{{''.join(side[0] for side in self._sides())}}}",
                r"\toprule",
                line([Entry(heading) for heading in self.columns.values()]),
                r"\midrule",
                *map(line, self.rows[start : start + ROWS_PER_PAGE]),
                r"\bottomrule",
                r"\end{tabular}}",
                r"\par\smallskip\raggedright\scriptsize",
                *([_latex(" ".join(self.notes)) + r"\par"] if last and self.notes else []),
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


def _latex(text: str) -> str:
    """pdflatex stops at a letter that its fonts lack, so that one is given by its number."""

    def printable(letter: str) -> bool:
        base, *marks = list(unicodedata.normalize("NFD", letter))
        plain = base.isascii() and base.isprintable()
        return letter in "±ßøØæÆ" or (plain and set(marks) <= ACCENTS and len(marks) < 2)

    letters = unicodedata.normalize("NFC", text)
    return "".join(c if printable(c) else f"<U+{ord(c):04X}>" for c in letters).translate(LATEX)
