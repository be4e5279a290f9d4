"""What a system's counts will need, told before any is made."""

from collections.abc import Iterable
from typing import Any

from sklearn.feature_selection import SelectorMixin

from nli_helpers.essays import locate
from nli_helpers.features import UNITS, Ngrams
from nli_helpers.features.counting import orders
from nli_helpers.models.base import Composite
from nli_helpers.models.recipes import parts
from nli_helpers.parallel import check_fits, room_for

# Bytes for each occurrence of an n-gram, as measured on 121,000 essays.
_IF_SELECTED, _IF_ALL_KEPT = 8, 20
_MARGIN = 1.5  # taking turns costs little, so it starts well before a refusal would
_TOKEN_LENGTH = 5  # characters, with the space


def fits_at_once(estimators: Iterable[Any], texts: Iterable[str]) -> int:
    """How many of these fits the memory holds side by side. If it cannot hold one, a refusal."""
    located = locate(texts := list(texts))
    counted = texts if located is None else located[0].texts  # a corpus is counted whole
    size = sum(map(len, counted)) * max(map(_bytes_per_character, estimators), default=0)
    job = f"Counting these n-grams in {len(counted):,} texts"
    check_fits(size, job, "Use fewer n-gram lengths or fewer texts.")
    return room_for(_MARGIN * size)


def _bytes_per_character(estimator: Any) -> float:
    if isinstance(estimator, Composite):  # it counts for one part after another
        return max(map(_bytes_per_character, estimator.inner()), default=0)
    selects = any(isinstance(part, SelectorMixin) for part in parts(estimator))
    return (_IF_SELECTED if selects else _IF_ALL_KEPT) * sum(
        len(orders(part.ngram_range)) / (1 if UNITS[part.unit].characters else _TOKEN_LENGTH)
        for part in parts(estimator)
        if isinstance(part, Ngrams) and part.unit in UNITS
    )
