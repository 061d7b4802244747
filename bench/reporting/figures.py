"""The figures of a sequential run. They use no pyplot state, so a user's session is untouched."""

from collections.abc import Callable, Sequence
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bench.plan.plan import Plan
from bench.reporting.captions import conditions, short_name
from bench.reporting.entrants import Entrant
from bench.reporting.tables import forgetting_table
from bench.store.files import replacing

# One colour scale for every heatmap, so that they can be compared by eye.
PERCENT_RANGE = (0.1, 100)
LINE_STYLES = ("-", "--", ":", "-.")


def save(draw: Callable[[], Figure], paths: Sequence[Path]) -> None:
    with matplotlib.rc_context({**sns.axes_style("ticks"), "text.parse_math": False}):
        figure = draw()
        for path in paths:
            # Without its date a PDF is the same each time it is drawn.
            metadata = {"CreationDate": None} if path.suffix == ".pdf" else None
            with replacing(path) as temporary:
                figure.savefig(temporary, dpi=130, metadata=metadata)


def forgetting_heatmap(entrant: Entrant, plan: Plan) -> Figure:
    table = forgetting_table(entrant, plan)
    cells = [row[table.labels :] for row in table.rows]
    errors = 100 * np.array([[cell.value for cell in row] for row in cells], dtype=float)
    figure = _figure(2.6 + 0.95 * len(entrant.tasks), 1.5 + 0.5 * len(cells))
    axes = figure.subplots()
    sns.heatmap(
        errors.clip(*PERCENT_RANGE),
        ax=axes,
        norm=LogNorm(*PERCENT_RANGE),
        vmin=PERCENT_RANGE[0],
        vmax=PERCENT_RANGE[1],
        cmap="rocket_r",
        linewidths=1,
        xticklabels=[short_name(task) for task in entrant.tasks],
        yticklabels=[row[1].text for row in table.rows],
        cbar_kws={"label": "relative L2 (%)", "format": FuncFormatter(lambda v, _: f"{v:g}")},
    )
    for (row, column), error in np.ndenumerate(errors):
        text = cells[row][column].text.replace(" ±", "\n±")
        colour = "white" if error > 2 else "black"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=9)
        if plan.settings.stage_learned(entrant.tasks[column]) > entrant.stages[row]:
            axes.add_patch(Rectangle((column, row), 1, 1, color="white", alpha=0.45, linewidth=0))
    axes.tick_params(length=0, labelrotation=0)
    axes.set(xlabel="tested on (paled: not yet learned)", ylabel="after learning")
    axes.set_title(f"{entrant.model}, {entrant.method}\n{conditions(plan)}", size=10)
    figure.tight_layout()
    return figure


def accuracy_over_time(frames: pd.DataFrame, model: str, plan: Plan) -> Figure:
    """The m-PhOeNIX paper's figure 4, with one line for each of the model's methods."""
    settings = plan.settings
    stages = ["pretraining", *map(short_name, settings.new_tasks)]
    methods = settings.models[model].methods
    colours = sns.color_palette("colorblind", len(methods))
    looks = {m: {"color": colours[i], "ls": LINE_STYLES[i % 4]} for i, m in enumerate(methods)}
    width, height = max(7, 1 + 2.1 * len(stages)), 1.7 + 1.25 * len(settings.tasks)
    figure = _figure(width, height)
    grid = figure.subplots(len(settings.tasks), len(stages), squeeze=False)

    own = frames[frames["model"] == model]
    keys = ["task", "stage", "method"]
    means = own.groupby([*keys, "frame"], as_index=False)[["rel_l2", "rel_l2_std"]].mean()
    # A mean over the seeds that happened to survive would flatter the method.
    complete = own.groupby([*keys, "frame"]).size().to_numpy() == settings.seeds
    for _, line in means[complete].groupby(keys):
        task, stage, method = line[keys].iloc[0]
        axes = grid[settings.tasks.index(task), stage]
        accuracy, spread = 1 - line["rel_l2"], line["rel_l2_std"]
        axes.plot(line["frame"], accuracy, **looks[method])
        band = accuracy - spread, accuracy + spread
        axes.fill_between(line["frame"], *band, color=looks[method]["color"], alpha=0.15, lw=0)

    for (row, stage), axes in np.ndenumerate(grid):
        task = settings.tasks[row]
        axes.set(xlim=(0.5, settings.data.output_frames + 0.5), ylim=(0, 1.05))
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.set(yticks=[] if stage else [0, 0.5, 1], ylabel="" if stage else short_name(task))
        if row < len(grid) - 1:
            axes.set_xticks([])
        if row == 0:
            axes.set_title(f"after {stages[stage]}", size=10)
        if settings.stage_learned(task) > stage:
            axes.set_facecolor("0.93")
    handles = [Line2D([], [], label=method, **look) for method, look in looks.items()]
    figure.legend(handles=handles, loc="lower center", ncols=5, frameon=False)
    figure.suptitle(f"{model}: accuracy, 1 - relative L2\n{conditions(plan)}", size=11)
    label = "predicted frame (band: one deviation over test samples; grey: not yet learned)"
    figure.supxlabel(label, y=0.42 / height, size=10)
    figure.subplots_adjust(0.8 / width, 0.95 / height, 0.99, 1 - 0.9 / height, 0.06, 0.12)
    return figure


def _figure(width: float, height: float) -> Figure:
    return FigureCanvasAgg(Figure(figsize=(width, height))).figure
