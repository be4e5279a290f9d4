"""Which classifiers get the same texts right."""

from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from nli_helpers.display.style import colours, new_figure
from nli_helpers.errors import NLIError


def regions(correct: pd.DataFrame) -> pd.DataFrame:
    """The texts that exactly these classifiers get right, for every set of them.

    `correct` has a row for each text and a true-or-false column for each classifier.
    """
    patterns = [list(each) for each in product([False, True], repeat=correct.shape[1])]
    names = [" + ".join(correct.columns[pattern]) or "none" for pattern in patterns]
    texts = [int((correct == pattern).all(axis=1).sum()) for pattern in patterns]
    return pd.DataFrame({"texts": texts}, pd.Index(names, name="right"))


def venn_figure(correct: pd.DataFrame) -> Figure:
    """A Venn diagram of two or three classifiers' right answers.

    The circles are not to scale, because a small or empty region would have no room for its count.
    """
    from matplotlib_venn import venn2, venn3

    n = correct.shape[1]
    if n not in (2, 3):
        raise NLIError(f"A Venn diagram takes two or three classifiers, not {n}.")
    none, *counts = regions(correct)["texts"]
    ids = [f"{region:0{n}b}" for region in range(1, 2**n)]  # in the order of `regions`
    figure = new_figure(6, 4.6)
    axes = figure.subplots()
    diagram = (venn2 if n == 2 else venn3)(
        dict.fromkeys(ids, 1),
        set_labels=[f"{name}: {right.sum():,}" for name, right in correct.items()],
        set_colors=list(colours(correct.columns).values()),
        ax=axes,
    )
    for region, count in zip(ids, counts, strict=True):
        diagram.get_label_by_id(region).set_text(f"{count:,}")
    axes.set_title(f"Of {len(correct):,} texts, all miss {none:,}. Areas are not to scale.")
    return figure
