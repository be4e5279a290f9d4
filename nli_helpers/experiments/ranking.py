"""Reading a sweep of many systems: all its scores at a glance, and who leads."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from nli_helpers.experiments.result import Result


def score_grid(results: Mapping[tuple[Any, Any], Result], metric: str = "accuracy") -> pd.DataFrame:
    """The scores of results that are keyed by row and column, in the sweep's order."""
    rows: dict[Any, dict[Any, float]] = {}
    for (row, column), result in results.items():
        rows.setdefault(row, {})[column] = result.score(metric)
    return pd.DataFrame(list(rows.values()), index=list(rows))


def ranked(results: Iterable[Result], metric: str) -> list[Result]:
    """The best first. Whether its lead means anything is for `compare` to say."""
    return sorted(results, key=lambda result: -result.score(metric))
