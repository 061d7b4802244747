"""Which tables and figures a run has, and what their files are called."""

import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from bench.outcome.comparison import Comparison
from bench.outcome.entrant import Entrant
from bench.reporting import study_tables, tables, transfer_tables
from bench.reporting.ablation import ablations
from bench.reporting.captions import described
from bench.reporting.paper_tables import paper_tables
from bench.reporting.table import Table
from bench.results import Results

Names = tuple[str, ...]


@dataclass(frozen=True)
class Drawing:
    """A figure that is not yet drawn. Its code is named, since importing it takes a second."""

    description: str
    function: str
    arguments: tuple[Any, ...]

    def __call__(self) -> Any:
        return pkgutil.resolve_name(f"bench.reporting.figures.{self.function}")(*self.arguments)


@dataclass(frozen=True)
class Section:
    """Tables and figures by the stems of their files."""

    title: str
    tables: dict[str, Table]
    figures: dict[str, Drawing]
    headlines: tuple[Table, ...]
    """The tables that the command prints."""
    details: frozenset[str] = frozenset()
    """What concerns a single row, and is folded away on the page."""


@lru_cache(maxsize=1)
def sections(results: Results) -> list[Section]:
    found, comparisons = [], results.comparisons
    suites = {comparison.settings.suite for comparison in comparisons}
    for comparison in comparisons:
        settings = comparison.settings
        place = [settings.suite * (len(suites) > 1), settings.part]
        own = {names: table for names, table in _tables(comparison) if table and table.rows}
        drawn = {
            names: Drawing(about, function, (comparison, *arguments))
            for names, about, function, *arguments in _figures(comparison)
        }
        minor = [names for names in (*own, *drawn) if names[0] in ("forgetting", "gates")]
        found.append(
            Section(
                settings.title,
                {_stem(*place, *names): table for names, table in own.items()},
                {_stem(*place, *names): drawing for names, drawing in drawn.items()},
                tuple(t for names, t in own.items() if names[0] in ("summary", "evaluation")),
                frozenset(_stem(*place, *names) for names in minor),
            )
        )
    if papers := dict(paper_tables(comparisons)):
        printed = tuple(table for stem, table in papers.items() if f"{stem}_reported" in papers)
        found.append(Section("The papers' tables", papers, {}, printed))
    return found


def _tables(comparison: Comparison) -> Iterator[tuple[Names, Table | None]]:
    yield ("summary",), tables.summary_table(comparison)
    for evaluation in comparison.evaluations:
        yield ("evaluation", evaluation), tables.evaluation_table(comparison, evaluation)
    yield ("scores",), tables.scores_table(comparison)
    yield ("channels",), tables.channels_table(comparison)
    yield ("sweep",), study_tables.sweep_table(comparison)
    yield ("orders",), study_tables.orders_table(comparison)
    yield ("samples",), study_tables.samples_table(comparison)
    if comparison.settings.new_tasks:
        yield ("adaptation",), transfer_tables.adaptation_table(comparison)
    if comparison.settings.forgetting:
        yield ("transfer",), transfer_tables.transfer_table(comparison)
    for entrant in _with_matrices(comparison):
        table = transfer_tables.forgetting_table(comparison, entrant)
        yield ("forgetting", entrant.model, entrant.method), table


def _figures(comparison: Comparison) -> Iterator[tuple[Names, str, str, *tuple[Any, ...]]]:
    """Yield each figure's names, description, function and further arguments."""
    settings, learned = comparison.settings, comparison.learned
    for name in ["test", *comparison.evaluations] if learned else ():
        tasks = settings.data.values()
        frames = [
            s.frames - t.problem.input_frames
            for t in tasks
            for s in t.held_out
            if s.evaluation == name
        ]
        if max(frames) > 1:
            about = f"Error by predicted frame on {described(name)}"
            yield ("error_over_time", name), about, "errors:error_over_time", name
    if study_tables.variations(comparison, "samples") and learned:
        yield _plain("errors:error_against_samples")
    for ablation in ablations(comparison):
        about = f"Error and epoch time by {ablation.setting}"
        yield (
            ("ablation", ablation.base, ablation.method),
            about,
            "errors:ablation_figure",
            ablation,
        )
    if any(e.curve(e.rows[0].seed, task) for e in learned for task in settings.tasks):
        yield from map(
            _plain, ("costs:error_against_time", "costs:epoch_times", "costs:training_curves")
        )
    for task in settings.tasks:
        if any(entrant.cell(task)[0].pictures for entrant in learned):
            yield (
                ("sample", task),
                f"Forecasts of a sample of {task}",
                "fields:sample_forecasts",
                task,
            )
    for entrant in learned:
        if any(entrant.cell(task)[0].gates for task in settings.tasks):
            names = "gates", entrant.model, entrant.method
            yield (
                names,
                f"Gate probabilities of {entrant.name}",
                "fields:gate_probabilities",
                entrant,
            )
    for entrant in _with_matrices(comparison):
        names = "forgetting", entrant.model, entrant.method
        yield (
            names,
            f"Forgetting matrix of {entrant.name}",
            "forgetting:forgetting_heatmap",
            entrant,
        )
    for model in dict.fromkeys(e.model for e in _with_matrices(comparison) if not e.yardstick):
        yield ("accuracy", model), f"Accuracy of {model}", "forgetting:accuracy_over_time", model
    if (job := comparison.experiment.similarity) and (scores := comparison.records[job].scores):
        yield _plain("similarity:similarity_between_tasks")
        if any(score.evaluation == "ood" for score in scores):
            yield _plain("similarity:similarity_to_ood")


def _plain(function: str) -> tuple[Names, str, str]:
    name = function.partition(":")[2]
    return (name,), name.replace("_", " ").capitalize(), function


def _with_matrices(comparison: Comparison) -> list[Entrant]:
    return [
        e for e in comparison.entrants if comparison.settings.forgetting and not e.not_applicable
    ]


def _stem(*names: str) -> str:
    """A name is safe as a file's on any system, and in LaTeX's \\input."""
    return "_".join(quote(name, safe="+").replace("%", "@") for name in names if name)
