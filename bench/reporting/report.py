"""Write a run's metrics, tables, figures and page into its folder."""

from collections.abc import Sequence
from pathlib import Path

from bench.errors import BadInput
from bench.outcome.merging import merge
from bench.reporting.contents import sections
from bench.reporting.drawing import drawing, files_of
from bench.reporting.latex import latex
from bench.reporting.page import page
from bench.reporting.tidy import tidy_csv
from bench.results import Results, load_results
from bench.store.files import write_text
from bench.store.run_folder import RunFolder


def report(*folders: str | Path, out: str | Path | None = None, pack: bool = False) -> Results:
    """Do what `python -m bench report` does: rebuild a run in place, or merge or pack to `out`."""
    runs = _runs([Path(folder).expanduser() for folder in folders])
    if pack:
        if runs[1:] or not out:
            raise BadInput("--pack takes one run folder, and --out")
        RunFolder(out).pack(runs[0].plan, runs[0].records)
        results = load_results(out)
    else:
        results = merge(runs, out) if runs[1:] or out else runs[0]
    write_report(results, redraw=True)
    return results


def write_report(results: Results, *, redraw: bool = False) -> None:
    """Figures are slow, so they are drawn only if missing or outdated, unless `redraw`."""
    folder, contents, caveat = results.folder, sections(results), results.plan.caveat
    figures = {folder / "figures" / s: d for each in contents for s, d in each.figures.items()}
    if redraw or _outdated(results):
        for file in (file for figure in figures for file in files_of(figure)):
            file.unlink(missing_ok=True)
    with drawing(figures):
        for name, tidy in results.tidy().items():
            text = tidy_csv(tidy, caveat)
            if name in ("metrics", "frames") or text.count("\n") > 1:
                write_text(folder / f"{name}.csv", text)
        for stem, table in (item for section in contents for item in section.tables.items()):
            forms = {"csv": table.csv(caveat), "tex": latex(table), "md": table.markdown()}
            for suffix, text in forms.items():
                write_text(folder / "tables" / f"{stem}.{suffix}", text)
    write_text(folder / "report.html", page(results, contents))


def _outdated(results: Results) -> bool:
    stored = results.folder / "metrics.csv"
    return (
        not stored.exists()
        or stored.read_bytes() != tidy_csv(results.tidy()["metrics"], results.plan.caveat).encode()
    )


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
