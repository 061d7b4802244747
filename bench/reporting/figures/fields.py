"""Pictures of one sample's forecasts, and of the gates."""

import math

import numpy as np
from matplotlib.figure import Figure

from bench.outcome.comparison import Comparison
from bench.outcome.entrant import Entrant
from bench.reporting.captions import short_names
from bench.reporting.figures.canvas import blank

ACROSS = 5


def sample_forecasts(comparison: Comparison, task: str) -> Figure:
    drawn = {e: pictures for e in comparison.learned if (pictures := e.cell(task)[0].pictures)}
    data, truth = comparison.settings.data[task], next(iter(drawn.values()))["truth"]
    axes_are = (
        "x across, predicted frames upwards" if data.problem.dims == 1 else "x across, y upwards"
    )
    when = "" if data.problem.steady or data.problem.dims == 1 else "last frame, "
    title = f"{task}: {data.channels[0]} of the first test sample ({when}{axes_are}), first seed"
    blocks = math.ceil(len(drawn) / ACROSS)
    columns = 1 + math.ceil(len(drawn) / blocks)
    figure = blank(max(6.5, 1.65 * columns), 0.8 + 3.4 * blocks, title, comparison)
    grid = figure.subplots(2 * blocks, columns, squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    style = {
        "origin": "lower",
        "aspect": "auto" if data.problem.dims == 1 else "equal",
        "interpolation": "nearest",
    }
    shared = {"cmap": "viridis", "vmin": truth.lowest, "vmax": truth.highest} | style
    image = grid[0, 0].imshow(truth.values(), **shared)
    grid[0, 0].set_title("truth", size=8.5)
    bar = grid[1, 0].inset_axes((0.08, 0.8, 0.84, 0.08))
    figure.colorbar(image, bar, orientation="horizontal", ticks=image.get_clim(), format="%.2g")
    grid[1, 0].text(0.5, 0.3, "errors: red is too high,\nblue too low", ha="center", size=8)
    for number, (entrant, pictures) in enumerate(drawn.items()):
        block, column = divmod(number, columns - 1)
        above, below = grid[2 * block : 2 * block + 2, column + 1]
        error = pictures["error"].values()
        largest = np.abs(error).max()
        above.imshow(pictures["prediction"].values(), **shared)
        above.set_title(f"{entrant.model}\n{entrant.method}", size=8.5)
        below.imshow(error, cmap="RdBu_r", vmin=-largest, vmax=largest, **style)
        below.set_title(f"error, up to {largest:.2g}", size=8.5)
    return figure


def gate_probabilities(comparison: Comparison, entrant: Entrant) -> Figure:
    names = short_names(comparison.settings)
    gates = {name: np.array(g) for t, name in names.items() if (g := entrant.cell(t)[0].gates)}
    title = f"{entrant.name}: each expert's mean weight over test samples and channels, first seed"
    columns = min(3, len(gates))
    rows = math.ceil(len(gates) / columns)
    figure = blank(max(6.5, 1 + 2.9 * columns), 0.9 + 1.9 * rows, title, comparison)
    highest = max(weights.max() for weights in gates.values())
    for number, (name, weights) in enumerate(gates.items(), start=1):
        axes = figure.add_subplot(rows, columns, number)
        blocks, experts = (np.arange(1, length + 1) for length in weights.shape)
        image = axes.pcolormesh(experts, blocks, weights, cmap="mako_r", vmin=0, vmax=highest)
        axes.set(
            xticks=experts[:: math.ceil(len(experts) / 10)],
            yticks=blocks,
            xlabel="expert",
            ylabel="block",
        )
        axes.set_title(name, size=9.5)
    figure.colorbar(image, ax=figure.axes, label="weight")
    return figure
