"""The figures of tasks that are learned in turn."""

import numpy as np
import seaborn as sns
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from bench.outcome.comparison import Comparison
from bench.outcome.entrant import Entrant
from bench.reporting.captions import short_names
from bench.reporting.figures.canvas import ERROR_LABEL, add_legend, blank
from bench.reporting.figures.errors import frame_errors
from bench.reporting.transfer_tables import forgetting_table

# One colour scale for every heatmap, so that they can be compared by eye.
PERCENT_RANGE = (0.1, 100)
LINE_STYLES = ("-", "--", ":", "-.")


def forgetting_heatmap(comparison: Comparison, entrant: Entrant) -> Figure:
    table, settings = forgetting_table(comparison, entrant), comparison.settings
    cells = [row[table.labels :] for row in table.rows]
    errors = 100 * np.array([[cell.value for cell in row] for row in cells], dtype=float)
    names = list(short_names(settings).values())
    width = max(6, 2.8 + len(names) * max(0.95, 0.075 * max(map(len, names))))
    title = entrant.name + " (± is the 95% interval)" * (len(entrant.rows) > 1)
    figure = blank(width, 1.7 + 0.45 * len(cells), title, comparison)
    axes = figure.subplots()
    colours = {"norm": LogNorm(*PERCENT_RANGE), "cmap": "rocket_r", "edgecolors": "white"}
    mesh = axes.pcolormesh(errors.clip(*PERCENT_RANGE), **colours)  # type: ignore[arg-type]
    bar = figure.colorbar(mesh, label=ERROR_LABEL, format="%g")
    bar.minorticks_off()
    axes.invert_yaxis()
    for frame in (axes, bar.ax):
        frame.spines[:].set_visible(False)
    axes.set_xticks(np.arange(len(names)) + 0.5, names)
    axes.set_yticks(np.arange(len(cells)) + 0.5, [row[1].text for row in table.rows])
    for (row, column), error in np.ndenumerate(errors):
        text = cells[row][column].text.replace(" ±", "\n±")
        known = settings.stage_learned(settings.tasks[column]) <= entrant.stages[row]
        colour = "white" if error > 2 and known else "black"
        axes.text(
            column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, in_layout=False
        )
        if not known:
            axes.add_patch(Rectangle((column, row), 1, 1, color="white", alpha=0.6, linewidth=0))
    axes.tick_params(length=0, labelrotation=0)
    axes.set(xlabel="tested on (paled: not yet learned)", ylabel="after learning")
    return figure


def accuracy_over_time(comparison: Comparison, model: str) -> Figure:
    """The m-PhOeNIX paper's figures 4 and 5, with one line for each of the model's methods."""
    settings, names = comparison.settings, short_names(comparison.settings)
    stages = ["pretraining", *(names[task] for task in settings.new_tasks)]
    entrants = [entrant for entrant in comparison.learned if entrant.model == model]
    colours = sns.color_palette("colorblind", len(entrants))
    looks = {e: {"color": colours[n], "ls": LINE_STYLES[n % 4]} for n, e in enumerate(entrants)}
    title = (
        f"{model}: accuracy (1 - relative L2) by predicted frame. Band: one deviation over test "
        "samples. Grey: not yet learned"
    )
    figure = blank(max(7, 1 + 2.1 * len(stages)), 1.4 + 1.25 * len(names), title, comparison)
    grid = figure.subplots(len(names), len(stages), squeeze=False)
    for (row, stage), axes in np.ndenumerate(grid):
        task = settings.tasks[row]
        for entrant, look in looks.items():
            frames, error, spread = frame_errors(entrant, task, "test", stage)
            axes.plot(frames, 1 - error, **look)
            band = 1 - error - spread, 1 - error + spread
            axes.fill_between(frames, *band, color=look["color"], alpha=0.15, lw=0)
        axes.set(xlim=(0.5, settings.data[task].problem.output_frames + 0.5), ylim=(0, 1.05))
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.set(
            yticks=[] if stage else [0, 0.5, 1],
            ylabel="" if stage else names[task].replace("_", "\n"),
        )
        if row < len(grid) - 1:
            axes.set_xticks([])
        if row == 0:
            axes.set_title(f"after {stages[stage]}", size=9.5)
        if settings.stage_learned(task) > stage:
            axes.set_facecolor("0.93")
    add_legend(figure, ((entrant.method, look) for entrant, look in looks.items()))
    return figure
