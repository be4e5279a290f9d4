"""Reading a sweep of many systems: all its scores at a glance, and who leads."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from nli_helpers.experiments.result import Result


def score_grid(results: Mapping[tuple[Any, Any], Result], metric: str) -> pd.DataFrame:
    """The scores of results that are keyed by row and column, in the sweep's order."""
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*results, strict=True))
    scores = pd.Series({key: result.score(metric) for key, result in results.items()})
    return scores.unstack().loc[rows, columns]


def ranked(results: Iterable[Result], metric: str) -> list[Result]:
    """The best first. Whether its lead means anything is for `compare` to say."""
    return sorted(results, key=lambda result: -result.score(metric))
