"""A result by prompt, against what sets the prompts apart."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from nli_helpers.display.style import NEUTRAL, PALETTE, new_figure


def prompt_figure(table: pd.DataFrame, value: str, against: Sequence[str]) -> Figure:
    """A panel for each column in `against`, with each row's `value` from its `low` to `high`."""
    figure = new_figure(3 + 3.5 * len(against), 4)
    panels = figure.subplots(1, len(against), sharey=True, squeeze=False)[0]
    for axes, column in zip(panels, against, strict=True):
        known = table.dropna(subset=column)
        axes.axhline(0, color=NEUTRAL, linestyle=":")
        axes.vlines(known[column], known["low"], known["high"], color=PALETTE[0], alpha=0.4)
        axes.plot(known[column], known[value], "o", color=PALETTE[0])
        for name, row in known.iterrows():
            place = (row[column], row[value])
            axes.annotate(str(name), place, xytext=(4, 4), textcoords="offset points")
        axes.set(xlabel=column)
        axes.locator_params(axis="x", nbins=6)
    panels[0].set_ylabel(f"{value}, with its 95% interval")
    return figure
