"""Rebuild the tables and figures of finished runs. Nothing is trained."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bench.results import Results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a run folder")


def execute(options: Namespace) -> int:
    from bench.reporting.report import write_report
    from bench.results import load_results

    for results in [load_results(folder) for folder in options.folders]:
        write_report(results, redraw=True)
        show(results)
    return 0


def show(results: "Results") -> int:
    """Print the summary, and return the run's exit status."""
    from bench.reporting.tables import summary_table

    print(f"{summary_table(results).plain()}\n\nResults are in {results.folder}")
    return 0 if results.ok else 1
