"""How a score moves as training, or a search, goes on."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nli_helpers.display.style import NEUTRAL, PALETTE, new_figure


def learning_figure(histories: Mapping[str, pd.DataFrame]) -> Figure:
    """Loss above accuracy for each named `Result.history()`, with a line for each fold."""
    figure = new_figure(1 + 3.5 * len(histories), 5)
    grid = figure.subplots(2, len(histories), sharex="col", sharey="row", squeeze=False)
    for column, (name, history) in zip(grid.T, histories.items(), strict=True):
        for axes, measure in zip(column, ("loss", "accuracy"), strict=True):
            for _, fold in history.groupby("fold"):
                for curve, colour in ((measure, PALETTE[0]), (f"validation {measure}", PALETTE[1])):
                    axes.plot(fold["epoch"], fold[curve], ".-", color=colour)
            axes.set(ylabel=measure)
            axes.grid(axis="y")
            axes.label_outer()
        column[0].set(title=name)
        column[1].set(xlabel="epoch")
        column[1].xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(grid[0, 0].lines[:2], ["training", "validation"], loc="outside right center")
    return figure


def search_figure(path: pd.DataFrame, metric: str, kept: int) -> Figure:
    """A greedy search, with a row of `path` for each member that it added.

    `path` is a `score_table` on held-out texts, with the search's own scores in the column
    "search". A line marks the `kept` members.
    """
    figure = new_figure(8, 4.2)
    axes, steps = figure.subplots(), range(len(path))
    axes.fill_between(steps, path["low"], path["high"], color=PALETTE[1], alpha=0.15, linewidth=0)
    axes.plot(steps, path["search"], ".-", color=PALETTE[0], label="training texts, out of fold")
    axes.plot(steps, path[metric], ".-", color=PALETTE[1], label="held-out texts, 95% interval")
    axes.axvline(kept - 1, color=NEUTRAL, linestyle=":", label="the search's choice")
    axes.set_xticks(steps, map(str, path.index), rotation=45, ha="right", rotation_mode="anchor")
    axes.set(xlabel="member added", ylabel=metric)
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=3)
    return figure
