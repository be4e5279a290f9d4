"""Results in the shapes of the thesis's tables."""

from collections.abc import Mapping
from typing import Any, Protocol

import pandas as pd

from nli_helpers.corpus import Corpus
from nli_helpers.display.tables import beside_published
from nli_helpers.experiments import Comparison, Result
from nli_helpers.published import published


class _Run(Protocol):
    corpus: Corpus

    def table(
        self, frame: pd.DataFrame, name: str, caption: str, own_data: bool = True
    ) -> None: ...


def show_with_thesis(run: _Run, ours: pd.DataFrame, number: int, caption: str) -> None:
    """Show a table by prompt or L1 with the thesis's: beside it on TOEFL11, and otherwise apart."""
    theirs = published("slotte", number)
    beside = run.corpus.is_toefl11 and ours.columns.isin(theirs.columns).any()
    table = beside_published(ours, "slotte", number) if beside else ours.copy()
    table.attrs["notes"] = table.attrs.get("notes", []) + _full_names(run.corpus, ours.columns)
    run.table(table, f"table {number}", caption)
    if not beside:
        source = f"Table {number} of Slotte (2018), on TOEFL11"
        run.table(theirs, f"table {number} TOEFL11", source, own_data=False)


def _full_names(corpus: Corpus, columns: pd.Index) -> list[str]:
    """A note that spells out the prompts which head columns under their short names."""
    heads = {column.partition(" ")[0] for column in columns}
    renamed = (p for p, short in corpus.short_names.items() if short != p and short in heads)
    labels = "; ".join(map(corpus.prompt_label, renamed))
    return [f"Prompts: {labels}."] if labels else []


def per_l1_table(results: Mapping[str, Result]) -> pd.DataFrame:
    """Precision, recall and F1 on each named test set, and their average weighted by texts.

    In the average, an L1 that was never guessed has precision 0.
    """
    parts = []
    for name, result in results.items():
        scores = result.per_l1()
        texts = scores.pop("texts")
        average = scores.mul(texts / texts.sum(), axis=0).sum().to_frame("average").T
        parts.append(pd.concat([scores, average]).add_prefix(f"{name} "))
    return pd.concat(parts, axis=1)


def comparison_table(comparisons: Mapping[Any, Comparison]) -> pd.DataFrame:
    """A row for each comparison: the difference, its interval, McNemar's p and the verdict."""
    rows = [(c.difference, c.low, c.high, c.p_value, c.verdict) for c in comparisons.values()]
    columns = ["difference", "low", "high", "p", "verdict"]
    return pd.DataFrame(rows, pd.Index(list(comparisons)), columns)


def tally(comparisons: Mapping[Any, Comparison]) -> str:
    """How often each verdict fell, as the end of a sentence."""
    count = [comparison.verdict for comparison in comparisons.values()].count
    return (
        f"better in {count('better')} of {len(comparisons)} comparisons, "
        f"worse in {count('worse')}, and we cannot tell in {count('cannot tell')}."
    )
