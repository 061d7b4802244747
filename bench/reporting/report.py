"""Write a run's metrics, tables and figures into its folder."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from bench.reporting.entrants import Entrant, entrants
from bench.reporting.table import Table, spreadsheet_text
from bench.reporting.tables import forgetting_table, summary_table, transfer_table
from bench.results import Results
from bench.store.files import write_text


def write_report(results: Results, *, redraw: bool = False) -> None:
    """Figures are slow, so they are drawn only if missing or outdated, unless `redraw`."""
    folder, metrics = results.folder, _csv(results.metrics)
    scored = [entrant for entrant in entrants(results) if "n/a" not in entrant.troubles.values()]
    heatmaps = {_stem("forgetting", e.model, e.method): e for e in scored}
    curves = {_stem("accuracy", e.model): e.model for e in scored if not e.yardstick}
    stored = folder / "metrics.csv"
    if redraw or not stored.exists() or stored.read_bytes() != metrics.encode():
        for stem in [*heatmaps, *curves]:
            for path in _figure_files(folder, stem):
                path.unlink(missing_ok=True)
    write_text(stored, metrics)
    write_text(folder / "frames.csv", _csv(results.frames))
    for stem, table in _tables(results, heatmaps):
        csv = table.csv(results.plan.settings.caveat)
        for suffix, text in {"csv": csv, "tex": table.latex(), "md": table.markdown()}.items():
            write_text(folder / "tables" / f"{stem}.{suffix}", text)

    files = {stem: _figure_files(folder, stem) for stem in [*heatmaps, *curves]}
    if missing := [stem for stem, paths in files.items() if not all(map(Path.exists, paths))]:
        from bench.reporting import figures

        for stem in missing:
            if stem in heatmaps:
                draw = partial(figures.forgetting_heatmap, heatmaps[stem], results.plan)
            else:
                draw = partial(
                    figures.accuracy_over_time, results.frames, curves[stem], results.plan
                )
            figures.save(draw, files[stem])


def _tables(results: Results, matrices: dict[str, Entrant]) -> Iterator[tuple[str, Table]]:
    yield "summary", summary_table(results)
    if (transfer := transfer_table(results)).rows:
        yield "transfer", transfer
    for stem, entrant in matrices.items():
        yield stem, forgetting_table(entrant, results.plan)


def _figure_files(folder: Path, stem: str) -> list[Path]:
    return [folder / "figures" / f"{stem}.{suffix}" for suffix in ("png", "pdf")]


def _stem(*names: str) -> str:
    return "_".join(quote(name, safe="+") for name in names)


def _csv(table: pd.DataFrame) -> str:
    names = {column: table[column].map(spreadsheet_text) for column in ("suite", "model", "task")}
    return table.assign(**names).to_csv(index=False, lineterminator="\n")
