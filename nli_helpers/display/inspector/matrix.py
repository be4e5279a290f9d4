"""The matrix of one view of the inspector: as data for the page, as a table and as a figure."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nli_helpers.display.figures import confusion_figure, normalised
from nli_helpers.display.style import new_figure
from nli_helpers.experiments import Result
from nli_helpers.explanations import confused_together, confusion_difference


@dataclass
class Matrix:
    """The confusions of `result`, less those of any `other` on the same essays."""

    title: str
    result: Result
    other: Result | None
    normalise: str | None
    clustered: bool

    @cached_property
    def counts(self) -> pd.DataFrame:
        return self.result.confusion()

    @cached_property
    def l1s(self) -> list[str]:
        return confused_together(self.counts) if self.clustered else self.counts.index.tolist()

    def values(self) -> pd.DataFrame:
        """Counts, or percentages."""
        shown = normalised(self.counts, self.normalise)
        if self.other is not None:
            shown = shown - normalised(self.other.confusion(), self.normalise)
        return shown.loc[self.l1s, self.l1s] * (100 if self.normalise else 1)

    def margins(self) -> pd.DataFrame:
        scores = self.result.per_l1() - (0 if self.other is None else self.other.per_l1())
        return 100 * scores.loc[self.l1s, ["precision", "recall"]]

    def marked(self) -> np.ndarray:
        if self.other is None:
            return np.zeros((len(self.l1s),) * 2, bool)
        beyond = confusion_difference(self.result, self.other)["beyond chance"]
        return beyond.unstack().loc[self.l1s, self.l1s].to_numpy()

    def page_data(self) -> dict[str, Any]:
        accuracy = f"{self.result.accuracy:.1%}"
        accuracy += f" against {self.other.accuracy:.1%}" if self.other else ""
        return {
            "summary": f"{self.title}: {len(self.result.predictions):,} essays, {accuracy} right.",
            "l1s": self.l1s,
            "values": self.values().fillna(0).to_numpy().tolist(),
            "marked": self.marked().tolist(),
            **{name: plain(column) for name, column in self.margins().items()},
        }

    def table(self) -> pd.DataFrame:
        if self.other is not None:
            cells = confusion_difference(self.result, self.other)
            cells = cells.reindex(self.values().stack().index)
            points = {f"difference in % of {self.normalise}": self.values().stack()}
            return cells.assign(**points) if self.normalise else cells
        margins = self.margins()
        table = pd.concat([self.values(), margins[["recall"]].add_suffix(" %")], axis=1)
        return pd.concat([table, margins[["precision"]].add_suffix(" %").T]).rename_axis("true L1")

    def figure(self) -> Figure:
        title = self.title.replace(" on ", "\non ")
        if self.other is None:
            return confusion_figure(self.counts.loc[self.l1s, self.l1s], self.normalise, title)
        values, marked = self.values().fillna(0).to_numpy(), self.marked()
        side, most = 2.2 + 0.36 * max(6, len(values)), np.abs(values).max() or 1
        figure = new_figure(side, side)
        axes = figure.subplots()
        axes.imshow(values, cmap="PuOr_r", vmin=-1.7 * most, vmax=1.7 * most)
        for row, column in zip(*np.nonzero(values), strict=True):
            number = f"{values[row, column]:+.0f}{'*' if marked[row, column] else ''}"
            axes.text(column, row, number, ha="center", va="center", size=8)
        axes.set_xticks(range(len(values)), self.l1s, rotation=90)
        axes.set_yticks(range(len(values)), self.l1s)
        unit = f"% of each {self.normalise}" if self.normalise else "texts"
        title += f"\n({unit}; * more than chance)"
        axes.set(title=title, xlabel="predicted L1", ylabel="true L1")
        return figure


def plain(values: pd.Series | pd.DataFrame) -> list[Any]:
    """Lists for JSON, which has no NaN."""
    return values.astype(object).where(values.notna(), None).to_numpy().tolist()
