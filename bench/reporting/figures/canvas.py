"""What all figures share: their frame, their colours, and how they are saved."""

import math
import textwrap
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from bench.outcome.comparison import Comparison
from bench.outcome.entrant import Entrant
from bench.reporting.captions import conditions
from bench.store.files import replacing

LINE_STYLES = ("-", "--", "-.")
MARKERS = "osD^v"
GREYS = ("0.45", "0.72", "0", "0.6")
ERROR_LABEL = "relative L2 (%)"
LETTERS_PER_INCH = 13


def save(draw: Callable[[], Figure], paths: Sequence[Path]) -> None:
    style = {**sns.axes_style("ticks"), "text.parse_math": False, "font.size": 9}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = draw()
        for path in paths:
            # Without its date a PDF is the same each time it is drawn.
            metadata = {"CreationDate": None} if path.suffix == ".pdf" else None
            with replacing(path) as temporary:
                figure.savefig(temporary, dpi=120, metadata=metadata)
            figure.set_layout_engine("none")


def blank(width: float, height: float, title: str, comparison: Comparison | None = None) -> Figure:
    """The title says under what conditions, since a figure travels without its report."""
    figure = FigureCanvasAgg(Figure(figsize=(width, height), layout="constrained")).figure
    lines = [title, *([conditions(comparison, spread=False)] if comparison else [])]
    wrapped = [textwrap.fill(line, round(LETTERS_PER_INCH * width)) for line in lines]
    figure.suptitle("\n".join(wrapped), size=9.5)
    return figure


def panels(
    names: Sequence[str], title: str, comparison: Comparison, *, height: float = 2.4
) -> tuple[Figure, list[Axes]]:
    columns = 2 if len(names) == 4 else min(3, len(names))
    rows = math.ceil(len(names) / columns)
    figure = blank(max(6.5, 3.2 * columns), 1.3 + max(3, height * rows), title, comparison)
    grid = [figure.add_subplot(rows, columns, number + 1) for number in range(len(names))]
    for axes, name in zip(grid, names, strict=True):
        axes.set_title(name if names[1:] else "", size=9.5)
        sns.despine(ax=axes)
    return figure, grid


def looks(entrants: Sequence[Entrant], **changes: Any) -> dict[Entrant, dict[str, Any]]:
    """Learned rows have colours, and yardsticks are grey and dotted."""
    colours = [colour for colour in sns.color_palette("tab10") if len(set(colour)) > 1]
    styles: dict[Entrant, dict[str, Any]] = {}
    shown = [entrant for entrant in entrants if not entrant.not_applicable]
    for number, entrant in enumerate(entrant for entrant in shown if not entrant.yardstick):
        lap, colour = divmod(number, len(colours))
        line, marker = LINE_STYLES[lap % len(LINE_STYLES)], MARKERS[lap % len(MARKERS)]
        styles[entrant] = {"color": colours[colour], "ls": line, "marker": marker, **changes}
    for grey, entrant in zip(GREYS, (e for e in shown if e.yardstick), strict=False):
        styles[entrant] = {"color": grey, "ls": ":", "marker": "x", **changes}
    return styles


def add_legend(figure: Figure, styles: Iterable[tuple[str, dict[str, Any]]]) -> None:
    names, handles = zip(*((name, Line2D([], [], **style)) for name, style in styles), strict=True)
    columns = max(1, int(LETTERS_PER_INCH * figure.get_figwidth() // (max(map(len, names)) + 7)))
    figure.set_figheight(figure.get_figheight() + 0.17 * math.ceil(len(names) / columns))
    # A name that starts with an underscore would be left out.
    labels = [f" {name}" for name in names]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)


def logarithmic(axes: Axes) -> None:
    """Label the error axis with plain numbers, and with enough of them when its range is narrow."""
    axis = axes.yaxis
    if not 0 < axis.get_data_interval()[1] < math.inf:
        return
    axes.set_yscale("log")
    low, high = axis.get_view_interval()
    if high < 2 * low:
        # Or a difference of a percent would fill the figure.
        middle = math.sqrt(low * high)
        axes.set_ylim(middle / 1.42, middle * 1.42)
    steps = (1,) if high > 500 * low else (1, 2, 5) if high > 10 * low else range(1, 10)
    axis.set_major_locator(LogLocator(subs=tuple(steps)))
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{value:.3g}" if value < 1e3 else f"{value:,.0f}")
    )
    axis.set_minor_locator(LogLocator(subs=()))
    axis.set_minor_formatter(NullFormatter())
