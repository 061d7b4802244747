"""The tidy tables as CSV. What a block's rows share is written out once, which pandas cannot do."""

import csv
import io
from functools import cache
from itertools import repeat

from bench.reporting.table import spreadsheet_text
from bench.results import Tidy


def tidy_csv(table: Tidy, caveat: str) -> str:
    last = (caveat,) * bool(caveat)
    lines = [",".join(table.columns + ("caveat",) * len(last))]
    for start, labels, numbers, end in table.blocks:
        columns = [
            repeat(",".join(map(_field, start))),
            map(_field, labels),
            *([repr(value) if value == value else "" for value in column] for column in numbers),
            *(repeat(_field(cell)) for cell in end + last),
        ]
        lines += map(",".join, zip(*columns, strict=False))
    return "\n".join(lines) + "\n"


@cache
def _field(cell: str | int) -> str:
    text = io.StringIO()
    csv.writer(text).writerow([spreadsheet_text(str(cell))])
    return text.getvalue().removesuffix("\r\n")
