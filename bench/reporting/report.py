"""Write a run's metrics, tables, figures and page into its folder."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bench.outcome.merging import merge
from bench.reporting.contents import sections
from bench.reporting.latex import latex
from bench.reporting.page import page
from bench.reporting.table import spreadsheet_text
from bench.results import Results, load_results
from bench.store.files import write_text

NAMES = ("suite", "model", "task", "other", "evaluation", "metric")


def report(*folders: str | Path, out: str | Path | None = None) -> Results:
    """Do what `python -m bench report` does: rebuild one run in place, or merge into `out`."""
    runs = _runs([Path(folder).expanduser() for folder in folders])
    results = merge(runs, out) if runs[1:] or out else runs[0]
    write_report(results, redraw=True)
    return results


def write_report(results: Results, *, redraw: bool = False) -> None:
    """Figures are slow, so they are drawn only if missing or outdated, unless `redraw`."""
    folder, metrics, contents = results.folder, _csv(results.metrics), sections(results)
    drawings = {stem: draw for section in contents for stem, draw in section.figures.items()}
    files = {
        stem: [folder / "figures" / f"{stem}.{kind}" for kind in ("png", "pdf")]
        for stem in drawings
    }
    stored = folder / "metrics.csv"
    if redraw or not stored.exists() or stored.read_bytes() != metrics.encode():
        for path in (path for paths in files.values() for path in paths):
            path.unlink(missing_ok=True)
    write_text(stored, metrics)
    for name in ("frames", "curves", "similarity"):
        if len(table := getattr(results, name)) or name == "frames":
            write_text(folder / f"{name}.csv", _csv(table))
    for stem, table in (item for section in contents for item in section.tables.items()):
        forms = {
            "csv": table.csv(results.plan.caveat),
            "tex": latex(table),
            "md": table.markdown(),
        }
        for suffix, text in forms.items():
            write_text(folder / "tables" / f"{stem}.{suffix}", text)
    if missing := [stem for stem, paths in files.items() if not all(map(Path.exists, paths))]:
        from bench.reporting.figures.canvas import save

        for stem in missing:
            save(drawings[stem], files[stem])
    write_text(folder / "report.html", page(results, contents))


def _runs(folders: Sequence[Path]) -> list[Results]:
    """A folder of runs stands for those that match the runs named beside it, or else for all."""

    def experiments(run: Results) -> set[tuple[str, tuple[str, ...]]]:
        return {(each.settings.title, each.settings.tasks) for each in run.plan.experiments}

    inner = {f: sorted(f.glob("*/run.json")) for f in folders if not (f / "run.json").exists()}
    named = {folder: load_results(folder) for folder in folders if not inner.get(folder)}
    wanted, runs = set().union(*map(experiments, named.values())), []
    for folder in folders:
        members = [load_results(plan.parent) for plan in inner.get(folder, ())] or [named[folder]]
        runs += [run for run in members if experiments(run) & wanted] or members
    return runs


def _csv(table: pd.DataFrame) -> str:
    names = {column: table[column].map(spreadsheet_text) for column in NAMES if column in table}
    return table.assign(**names).to_csv(index=False, lineterminator="\n")
