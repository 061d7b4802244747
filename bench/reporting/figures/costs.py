"""What training cost. Times from different machines never share an axis."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.outcome.comparison import Comparison
from bench.outcome.entrant import Entrant
from bench.reporting.captions import short_names
from bench.reporting.figures.canvas import ERROR_LABEL, add_legend, logarithmic, looks, panels
from bench.reporting.figures.errors import plot_measures


def epoch_times(comparison: Comparison) -> Figure:
    settings, title = comparison.settings, "Seconds for an epoch"
    figure, machines = _by_machine(comparison, title, height=0.32 * len(comparison.learned))
    first = "all the pretraining tasks" if settings.new_tasks else "one pass over all the tasks"
    # An epoch of pretraining passes over all its tasks, and one of adaptation over a single task.
    phases = {
        first: (settings.pretraining_tasks, len(settings.pretraining_tasks)),
        "a new task": (settings.new_tasks, 1),
    }
    for axes, entrants in machines:
        rows = [
            (entrant.name, phase, factor * entrant.cost("epoch_seconds", *tasks).mean)
            for entrant in entrants
            for phase, (tasks, factor) in phases.items()
            if tasks
        ]
        times = pd.DataFrame(rows, columns=["row", "phase", "seconds"])
        sns.barplot(
            times,
            x="seconds",
            y="row",
            hue="phase",
            errorbar=None,
            legend=False,
            ax=axes,
            palette="colorblind",
        )
        for bars in axes.containers:
            axes.bar_label(bars, fmt="%.3g", padding=2, size=7.5)  # type: ignore[arg-type]
        axes.set(ylabel="")
        axes.margins(x=0.1)
    colours = zip(
        times["phase"].unique(), sns.color_palette("colorblind", desat=0.75), strict=False
    )
    add_legend(figure, ((phase, {"color": colour, "lw": 6}) for phase, colour in colours))
    return figure


def error_against_time(comparison: Comparison) -> Figure:
    settings = comparison.settings
    tasks = settings.new_tasks or settings.tasks
    title = (
        f"Mean test error against the training time of a {'new ' * bool(settings.new_tasks)}task"
    )
    figure, machines = _by_machine(comparison, title, height=3.6)
    styles = looks(comparison.entrants)
    yardsticks = [e for e in styles if e.yardstick and not e.measure("rel_l2", *tasks).trouble]
    best = sorted(yardsticks, key=lambda entrant: entrant.measure("rel_l2", *tasks).mean)[:1]
    legend = {e.name: styles[e] | {"ls": "none"} for e in comparison.learned}
    for axes, entrants in machines:
        for entrant in entrants:
            seconds, error = (
                entrant.cost("train_seconds", *tasks),
                entrant.measure("rel_l2", *tasks),
            )
            plot_measures(axes, [seconds.mean], [error], 100, legend[entrant.name])
        for entrant in best:
            (look,) = looks([entrant], marker=None).values()
            legend[f"best yardstick: {entrant.name}"] = look
            axes.axhline(100 * entrant.measure("rel_l2", *tasks).mean, **look)
        axes.set(xlabel="seconds", ylabel=ERROR_LABEL, xlim=(0, None))
        logarithmic(axes)
    add_legend(figure, legend.items())
    return figure


def training_curves(comparison: Comparison) -> Figure:
    names = short_names(comparison.settings)
    title = "Validation error in training, first seed. Tasks trained together show their mean"
    figure, grid = panels(list(names.values()), title, comparison)
    styles = looks(comparison.learned, ms=3)
    for axes, task in zip(grid, names, strict=True):
        for entrant, look in styles.items():
            curve = entrant.curve(entrant.rows[0].seed, task)
            axes.plot([c.step for c in curve], [100 * c.rel_l2 for c in curve], **look)
        axes.set(xlabel="step", ylabel=ERROR_LABEL, xlim=(0, None))
        axes.locator_params("x", nbins=4, integer=True)
        logarithmic(axes)
    add_legend(figure, ((entrant.name, look) for entrant, look in styles.items()))
    return figure


def _by_machine(
    comparison: Comparison, title: str, *, height: float
) -> tuple[Figure, list[tuple[Axes, list[Entrant]]]]:
    groups: dict[str, list[Entrant]] = {}
    for entrant in comparison.learned:
        groups.setdefault(entrant.hardware, []).append(entrant)
    where = f", on {next(iter(groups))}" if len(groups) == 1 else ", by machine"
    figure, grid = panels(list(groups), title + where, comparison, height=height)
    return figure, list(zip(grid, groups.values(), strict=True))
