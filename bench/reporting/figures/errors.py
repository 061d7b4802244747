"""Errors against the predicted frame, the number of samples, and a model's setting."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bench.outcome.comparison import Comparison
from bench.outcome.entrant import Entrant
from bench.outcome.measure import Measure
from bench.reporting.ablation import Ablation
from bench.reporting.captions import described, short_names
from bench.reporting.figures.canvas import ERROR_LABEL, add_legend, logarithmic, looks, panels
from bench.reporting.study_tables import errors_by_samples

NORMAL_95 = 1.96


def frame_errors(
    entrant: Entrant, task: str, evaluation: str, stage: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the frames, their errors, and the deviation over samples. Empty if a seed has none."""
    scores = entrant.cell(task, evaluation, stage)
    if not all(score.frames for score in scores):
        return np.empty(0), np.empty(0), np.empty(0)
    error, spread = (
        np.mean([s.frames[key] for s in scores], 0) for key in ("rel_l2", "rel_l2_std")
    )
    return np.arange(1, len(error) + 1), error, spread


def error_over_time(comparison: Comparison, evaluation: str) -> Figure:
    data = comparison.settings.data
    sets = {
        t: s
        for t in comparison.settings.tasks
        for s in data[t].held_out
        if s.evaluation == evaluation
    }
    names = short_names(comparison.settings)
    title = f"Error on {described(evaluation)}. Band: 95% interval of the mean over samples"
    figure, grid = panels([names[task] for task in sets], title, comparison)
    styles = looks(comparison.entrants, marker=None)
    for axes, (task, spec) in zip(grid, sets.items(), strict=True):
        for entrant, look in styles.items():
            frames, error, spread = frame_errors(entrant, task, evaluation)
            margin = NORMAL_95 * spread / math.sqrt(max(1, spec.samples - 1))
            axes.plot(frames, 100 * error, **look)
            if not entrant.yardstick:
                band = 100 * np.maximum(error - margin, error / 10), 100 * (error + margin)
                axes.fill_between(frames, *band, color=look["color"], alpha=0.2, lw=0)
        if evaluation == "rollout":
            axes.axvline(data[task].problem.output_frames + 0.5, color="0.8", zorder=0)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel="predicted frame", ylabel=ERROR_LABEL)
        logarithmic(axes)
    drawn = [e for e in styles if any(e.cell(task, evaluation)[0].frames for task in sets)]
    add_legend(figure, ((entrant.name, styles[entrant]) for entrant in drawn or styles))
    return figure


def error_against_samples(comparison: Comparison) -> Figure:
    title = "Error on the new tasks against their training samples, with equal steps"
    figure, (axes,) = panels([""], title, comparison, height=4)
    errors = errors_by_samples(comparison)
    styles = looks(comparison.entrants)
    for entrant, *measures in zip(comparison.entrants, *errors.values(), strict=True):
        if entrant in styles:
            plot_measures(axes, list(errors), measures, 100, styles[entrant])
    axes.set(xlabel="training samples", ylabel=ERROR_LABEL, xscale="log")
    axes.set_xticks(list(errors), [f"{samples:,}" for samples in errors])
    axes.set_xticks([], minor=True)
    logarithmic(axes)
    add_legend(figure, ((entrant.name, look) for entrant, look in styles.items()))
    return figure


def ablation_figure(comparison: Comparison, ablation: Ablation) -> Figure:
    names, places = short_names(comparison.settings), range(len(ablation.values))
    title = (
        f"{ablation.base} with {ablation.method}, by {ablation.setting}. Ringed: the lowest error"
    )
    timed = len({entrant.hardware for entrant in ablation.entrants}) == 1
    figure, grid = panels(["test error", *["epoch time"] * timed], title, comparison, height=3.4)
    colours = sns.color_palette("colorblind", len(names))
    styles = {task: {"color": colours[n], "marker": "o", "ms": 4} for n, task in enumerate(names)}
    for task, look in styles.items():
        errors = [entrant.measure("rel_l2", task) for entrant in ablation.entrants]
        plot_measures(grid[0], places, errors, 100, look)
        if known := [(error.mean, n) for n, error in enumerate(errors) if not error.trouble]:
            grid[0].plot(min(known)[1], 100 * min(known)[0], "o", ms=9, mfc="none", color="black")
        if timed:
            times = [entrant.cost("epoch_seconds", task) for entrant in ablation.entrants]
            plot_measures(grid[1], places, times, 1, look)
    for axes, label in zip(grid, (ERROR_LABEL, "seconds"), strict=False):
        crowded: dict[str, Any] = (
            {"rotation": 35, "ha": "right"} if len("".join(ablation.values)) > 30 else {}
        )
        axes.set_xticks(places, ablation.values, **crowded)
        axes.set(xlabel=ablation.setting, ylabel=label)
    logarithmic(grid[0])
    if timed:
        grid[1].set_ylim(0, 1.1 * grid[1].get_ylim()[1])
    add_legend(figure, ((names[task], look) for task, look in styles.items()))
    return figure


def plot_measures(
    axes: Axes, x: Sequence[float], measures: Sequence[Measure], unit: float, look: dict[str, Any]
) -> None:
    """Bars are the 95% interval over seeds."""
    means = unit * np.array([measure.mean for measure in measures])
    above = unit * np.array([measure.interval or 0 for measure in measures])
    bars = [np.fmin(above, 0.9 * means), above] if above.any() else None
    axes.errorbar(x, means, bars, elinewidth=0.8, **look)
