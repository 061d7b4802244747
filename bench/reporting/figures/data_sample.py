"""A picture of a data set's first sample."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.datasets.dataset import Dataset
from bench.reporting.figures.canvas import blank

FRAMES = 4
MOST_ROWS = 8


def sample_figure(data: Dataset, title: str) -> Figure:
    rows = _rows(data)[:MOST_ROWS]
    columns = max(map(len, rows))
    figure = blank(max(5, 3 * columns), 0.5 + 2.6 * len(rows), title)
    for row, fields in enumerate(rows):
        for column, (name, values) in enumerate(fields):
            axes = figure.add_subplot(len(rows), columns, row * columns + column + 1)
            axes.set(title=name, xlabel="x")
            _draw(axes, values, data)
    return figure


def _rows(data: Dataset) -> list[list[tuple[str, np.ndarray]]]:
    """A channel has a row: all its frames at once in 1D, and otherwise a few of them."""
    channels = list(zip(data.channels, np.moveaxis(data.fields[0], 1, 0), strict=True))
    inputs = list(zip(data.constant_channels, data.constants[0], strict=True))
    if data.steady:
        return [inputs + [(name, values[0]) for name, values in channels]]
    if len(data.grid) == 1 and len(data.times) > FRAMES:
        rows = [[channel] for channel in channels]
    else:
        frames = np.unique(np.linspace(0, len(data.times) - 1, FRAMES).round().astype(int))
        rows = [[(f"{c}, t = {data.times[n]:.4g}", v[n]) for n in frames] for c, v in channels]
    return [*rows, inputs] if inputs else rows


def _draw(axes: Axes, values: np.ndarray, data: Dataset) -> None:
    x, *others = data.coordinates
    if values.ndim == 1:
        axes.plot(x, values)
        return
    if others:
        # A volume is cut through its middle.
        plane = values[..., values.shape[-1] // 2] if others[1:] else values
        mesh = axes.pcolormesh(x, others[0], plane.T, rasterized=True)
    else:
        mesh = axes.pcolormesh(x, data.times, values, rasterized=True)
    axes.set(ylabel="y" if others else "t")
    axes.figure.colorbar(mesh)
