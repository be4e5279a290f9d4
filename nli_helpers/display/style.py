"""One look for all figures. They are built without pyplot, so any thread may draw one."""

import io
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

# Okabe and Ito's colours, then Tol's: readers with colour blindness can tell them apart.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#999933"),
    *("#882255", "#44AA99", "#AA4499", "#117733", "#DDCC77", "#661100", "#6699CC", "#555555"),
)
NEUTRAL = "#777777"
_SYSTEMS = (
    *("best", "best-encoder", "slotte-mlp", "slotte-ensemble", "chan-svm", "chan-svm-ensemble"),
    *("chan-fcnn-ensemble", "groningen", "tuned-svm", "baseline-2017"),
)
_FIXED = {
    name: PALETTE[place]
    for family in ((*_SYSTEMS, "mixed", "traditional", "linear"), ("char", "word", "pos", "speech"))
    for place, name in enumerate(family)
}
_STYLE: Any = {
    "figure.dpi": 100,
    "figure.facecolor": "white",
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=PALETTE),
    "grid.color": "#E3E3E3",
    "legend.frameon": False,
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
}


def new_figure(width: float = 7.0, height: float = 4.0) -> Figure:
    mpl.rcParams.update(_STYLE)
    figure = Figure(figsize=(width, height), layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def colours(names: Iterable[Any]) -> dict[Any, str]:
    """A colour for each name.

    Systems, units and preprocessing methods always get the same. Other names take the free
    colours in order, so `colours(corpus.l1s)` gives an L1 one colour in every figure.
    """
    names = list(dict.fromkeys(names))
    chosen = {name: _FIXED[name] for name in names if name in _FIXED}
    free = [colour for colour in PALETTE if colour not in chosen.values()]
    others = [name for name in names if name not in chosen]
    every = {**chosen, **{name: free[place % len(free)] for place, name in enumerate(others)}}
    return {name: every[name] for name in names}


def figure_bytes(figure: Figure, format: str = "png") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=format, bbox_inches="tight")
    return buffer.getvalue()
