"""How a score moves as training, or a search, goes on."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from nli_helpers.display.style import NEUTRAL, PALETTE, colours, new_figure
from nli_helpers.experiments import Result


def learning_figure(results: Mapping[str, Result]) -> Figure:
    """Networks' loss and accuracy by epoch, with a line for each fold. Validation is dashed."""
    figure = new_figure(9, 3.4)
    panels = dict(zip(("loss", "accuracy"), figure.subplots(1, 2), strict=True))
    lines = {}
    for name, colour in colours(results).items():
        for _, curve in results[name].history().groupby("fold"):
            for measure, axes in panels.items():
                (lines[name],) = axes.plot(curve["epoch"], curve[measure], color=colour)
                if (held_out := curve.get(f"validation {measure}")) is not None:
                    drawn = axes.plot(curve["epoch"], held_out, "--", color=colour)
                    (lines[f"{name}, validation"],) = drawn
    for measure, axes in panels.items():
        is_long = axes.dataLim.xmax > 20
        scale = "log" if is_long else "linear"
        axes.set(xlabel="epoch", xscale=scale, ylabel=measure, ylim=(0, None))
        ticks = LogLocator(subs=(1, 2, 5)) if is_long else MaxNLocator(6, integer=True)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.grid(axis="y")
    figure.legend(lines.values(), lines, loc="outside right center")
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
