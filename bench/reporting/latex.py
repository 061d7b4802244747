"""A table as LaTeX that fits an article's page, and can still be read there."""

import unicodedata
from collections.abc import Iterator, Sequence

from bench.reporting.table import Entry, Table

LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)
ACCENTS = set("\u0300\u0301\u0302\u0303\u0308\u030a\u0327")
# More rows go on in another float, and more columns in another block below.
ROWS_PER_PAGE = 30
# Shrunk to the page, this many letters are about two thirds of their usual size.
LETTERS_ACROSS = 120
HEADING_ROWS = 2


def latex(table: Table) -> str:
    pages: list[list[str]] = []
    room = 0
    for start in range(0, len(table.rows), ROWS_PER_PAGE):
        rows = table.rows[start : start + ROWS_PER_PAGE]
        for columns in _column_blocks(table):
            if len(rows) > room:
                pages.append([])
                room = ROWS_PER_PAGE
            pages[-1] += _tabular(table, rows, columns)
            room -= len(rows) + HEADING_ROWS
    lines = [r"% Needs \usepackage{booktabs}; with graphicx a wide table shrinks to the page."]
    for page in pages:
        notes = _escaped(" ".join(table.notes)) * (page is pages[-1])
        lines += [
            r"\begin{table}",
            r"\centering\setlength{\tabcolsep}{4pt}",
            r"\providecommand{\resizebox}[3]{#3}",
            rf"\caption{{{_escaped(table.caption)}{' (Continued.)' * (page is not pages[0])}}}",
            r"\smallskip",
            *page,
            rf"\raggedright\scriptsize {notes}\par",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _column_blocks(table: Table) -> Iterator[list[int]]:
    """Each block repeats the columns that name the rows."""
    headings, labels = list(table.columns.values()), list(range(table.labels))
    widths = [
        2 + max(len(h), *(len(row[n].text) for row in table.rows)) for n, h in enumerate(headings)
    ]
    block: list[int] = []
    for column in range(table.labels, len(headings)):
        full = sum(widths[n] for n in (*labels, *block, column)) > LETTERS_ACROSS
        # A reported figure stays beside ours.
        if block and full and headings[column] != "reported":
            yield labels + block
            block = []
        block.append(column)
    yield labels + block


def _tabular(table: Table, rows: Sequence[Sequence[Entry]], columns: Sequence[int]) -> list[str]:
    def line(entries: Sequence[Entry]) -> str:
        texts = [(_escaped(entries[n].text), entries[n].best) for n in columns]
        return " & ".join(rf"\textbf{{{t}}}" if best else t for t, best in texts) + r" \\"

    return [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\footnotesize%",
        rf"\begin{{tabular}}{{{''.join(table.sides()[n][0] for n in columns)}}}",
        r"\toprule",
        line([Entry(heading) for heading in table.columns.values()]),
        r"\midrule",
        *map(line, rows),
        r"\bottomrule",
        r"\end{tabular}}\par\smallskip",
    ]


def _escaped(text: str) -> str:
    """pdflatex stops at a letter that its fonts lack, so that one is given by its number."""

    def printable(letter: str) -> bool:
        base, *marks = list(unicodedata.normalize("NFD", letter))
        plain = base.isascii() and base.isprintable()
        return letter in "±ßøØæÆ" or (plain and set(marks) <= ACCENTS and len(marks) < 2)

    letters = unicodedata.normalize("NFC", text)
    return "".join(c if printable(c) else f"<U+{ord(c):04X}>" for c in letters).translate(LATEX)
