"""Rebuild the tables and figures of a finished run, or merge several. Nothing is trained."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bench.results import Results


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a run folder")
    parser.add_argument(
        "--out", metavar="DIR", help="for a merge; default: a new folder in results/runs"
    )
    parser.add_argument(
        "--pack", action="store_true", help="write a small copy with no weights to --out"
    )


def execute(options: Namespace) -> int:
    from bench.reporting.report import report

    show(report(*options.folders, out=options.out, pack=options.pack))
    return 0


def show(results: "Results") -> int:
    """Print the main tables, and return the run's exit status."""
    from bench.reporting.contents import sections

    for section in sections(results):
        for table in section.headlines:
            print(table.plain(), end="\n\n")
    print(f"The report is {results.folder / 'report.html'}\nResults are in {results.folder}")
    return 0 if results.ok else 1
