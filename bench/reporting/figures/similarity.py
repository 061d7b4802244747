"""How alike the data sets are: the m-PhOeNIX paper's figures 2, 8 and 19."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from bench.outcome.comparison import Comparison
from bench.reporting.captions import short_names
from bench.reporting.figures.canvas import blank, panels

MEASURES = {
    "cosine_similarity": "cosine similarity",
    "jaccard_distance": "Jaccard distance",
    "kl_divergence": "KL divergence",
    "mahalanobis_distance": "Mahalanobis distance",
}


def similarity_between_tasks(comparison: Comparison) -> Figure:
    names = short_names(comparison.settings)
    side = 1.4 + 0.55 * len(names)
    figure = blank(
        max(6.5, 2 * side),
        0.3 + 2 * side,
        "Similarity of the tasks' test data; KL is of the row from the column",
        comparison,
    )
    for axes, (measure, title) in zip(figure.subplots(2, 2).flat, MEASURES.items(), strict=True):
        values = _values(comparison, measure)
        matrix = [[values.get((row, column), float("nan")) for column in names] for row in names]
        table = pd.DataFrame(matrix, index=list(names.values()), columns=list(names.values()))
        labels = table.map(
            lambda value: f"{round(value, 2) + 0:.2f}" if value < 10 else f"{value:.0f}"
        )
        sns.heatmap(table, ax=axes, annot=labels, fmt="", cmap="mako_r", cbar=False, linewidths=1)
        axes.set_title(title, size=9.5)
        axes.tick_params(length=0)
        axes.set_xticks(axes.get_xticks(), table.columns, rotation=35, ha="right")
        axes.tick_params("y", labelrotation=0)
    return figure


def similarity_to_ood(comparison: Comparison) -> Figure:
    names = short_names(comparison.settings)
    title = "Each task's test data against its out-of-distribution data"
    figure, grid = panels(list(MEASURES.values()), title, comparison, height=0.3 * len(names) + 0.4)
    for axes, measure in zip(grid, MEASURES, strict=True):
        values = {
            names[t]: v for (t, other), v in _values(comparison, measure).items() if other == "ood"
        }
        sns.barplot(x=list(values.values()), y=list(values), orient="h", color="C0", ax=axes)
    return figure


def _values(comparison: Comparison, measure: str) -> dict[tuple[str, str], float]:
    scores = comparison.records[comparison.experiment.similarity or ""].scores
    return {(s.task, s.evaluation): s.metrics[measure] for s in scores if measure in s.metrics}
