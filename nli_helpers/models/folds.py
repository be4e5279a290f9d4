"""Dealing texts into folds, for outer and inner cross-validation alike."""

from collections.abc import Sequence

import numpy as np

from nli_helpers.errors import NLIError
from nli_helpers.essays import independent_groups


def deal(texts: np.ndarray, labels: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """A part's number for each text. The parts get their `shares` of every L1, as nearly as can be.

    A writer's texts stay together, and so do identical texts.
    """
    groups = independent_groups(texts)
    _, first_rows, sizes = np.unique(groups, return_index=True, return_counts=True)
    if len(sizes) < len(shares):
        raise NLIError(
            f"Cannot make {len(shares)} parts from {len(sizes)} writers with texts of their own. "
            "Use fewer folds or more writers."
        )
    l1s = np.unique(labels, return_inverse=True)[1][first_rows]
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    parts = range(len(shares))
    held, totals = [[0.0 for _ in parts] for _ in range(l1s.max() + 1)], [0.0 for _ in parts]
    part_of = np.empty(len(sizes), int)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        part = min(zip(held[l1s[group]], totals, parts, strict=True))[-1]
        held[l1s[group]][part] += sizes[group] / shares[part]
        totals[part] += sizes[group] / shares[part]
        part_of[group] = part
    return part_of[groups]


def writer_folds(
    texts: np.ndarray, labels: np.ndarray, n_folds: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows for each fold, as scikit-learn's `cv` takes them."""
    if n_folds < 2:
        raise NLIError(f"Cross-validation needs 2 folds or more, not {n_folds}.")
    parts = deal(texts, labels, [1] * n_folds, seed)
    return [(np.flatnonzero(parts != n), np.flatnonzero(parts == n)) for n in range(n_folds)]
