"""Report the changes in error and time between two runs, and fail on a regression."""

import math
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bench.outcome.regression import Change


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE_DIR", help="the run to hold to")
    parser.add_argument("new", metavar="NEW_DIR", help="the run to judge")
    for name in ("error", "time"):
        parser.add_argument(
            f"--{name}-tolerance",
            type=float,
            metavar="FRACTION",
            help=f"the rise in {name} that is allowed on top of noise, such as 0.2, or inf",
        )


def execute(options: Namespace) -> int:
    from tabulate import tabulate

    from bench.outcome.regression import compare

    given = {k: v for k, v in vars(options).items() if k.endswith("tolerance") and v is not None}
    result = compare(options.base, options.new, **given)
    changes = result.changes
    suites = len({change.suite for change in changes}) > 1
    headings = ["suite"] * suites + [
        "model",
        "method",
        "quantity",
        "base",
        "new",
        "change",
        "limit",
    ]
    # An error that is the same to the last digit shown would only bury the others.
    moved = [
        c for c in changes if c.verdict != "same" or not math.isclose(c.base, c.new, rel_tol=1e-3)
    ]
    if moved:
        rows = [[change.suite] * suites + _cells(change) for change in moved]
        print(tabulate(rows, [*headings, "verdict"], disable_numparse=True), end="\n\n")
    count = sum(change.verdict == "regression" for change in changes)
    found = f"{count} regression{'s' * (count > 1)}" if count else "No regression"
    print(
        f"{found} in {len(changes)} quantities, of which {len(changes) - len(moved)} are unchanged."
    )
    return 0 if result.ok else 1


def _cells(change: "Change") -> list[str]:
    from bench.reporting.table import digits, percent

    numbers = [""] * 4
    if not math.isnan(change.base):
        values = change.base, change.new
        errors = change.quantity.startswith("error")
        numbers = [f"{percent(value)}%" if errors else digits(value) for value in values]
        rise = change.new / change.base - 1 if change.base else math.inf
        numbers += [f"{rise:+.0%}", f"{change.limit - 1:+.0%}"]
    verdict = change.verdict.upper() if change.verdict == "regression" else change.verdict
    remark = change.remark and f": {change.remark}"
    return [change.model, change.method, change.quantity, *numbers, verdict + remark]
