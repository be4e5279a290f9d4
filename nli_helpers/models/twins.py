"""Features with the same value in every training text, such as the n-grams of one rare word.

They get the same gradients, and so take the same steps. One row of weights can hold their sum and
take all their steps, which spares a third of the rows of the thesis's network.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numba
import numpy as np
from scipy.sparse import csr_matrix


def first_twins(X: csr_matrix) -> np.ndarray:
    """For each column, the first that equals it."""
    salts = np.random.default_rng(0).integers(2**64, size=X.shape[0], dtype=np.uint64)
    hashes = _hashes(X.data.view(np.uint32), X.indices, X.indptr, salts, X.shape[1])
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    return first[group]


@contextmanager
def joined(weights: np.ndarray, first: np.ndarray) -> Iterator[np.ndarray]:
    """Inside, each first twin's row holds the sum. Yields how many features each row stands for."""
    sizes = np.bincount(first, minlength=len(weights))
    others, leaders = np.flatnonzero(first != np.arange(len(first))), np.flatnonzero(sizes > 1)
    own = weights[leaders]
    _add_rows(weights, first[others], weights, others)
    start = weights[leaders]
    yield sizes.astype(np.float32)
    moved = (weights[leaders] - start) / sizes[leaders, None].astype(np.float32)
    weights[leaders] = own + moved
    _add_rows(weights, others, moved, np.searchsorted(leaders, first[others]))


@numba.njit(cache=True, nogil=True)
def _hashes(
    bits: np.ndarray, indices: np.ndarray, bounds: np.ndarray, salts: np.ndarray, width: int
) -> np.ndarray:
    hashes = np.zeros(width, np.uint64)
    for row, salt in enumerate(salts):
        for slot in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            mixed = (salt ^ bits[slot]) * np.uint64(0x9E3779B97F4A7C15)
            hashes[np.uint32(indices[slot])] += mixed ^ mixed >> np.uint64(32)
    return hashes


@numba.njit(cache=True, nogil=True)
def _add_rows(target: np.ndarray, to: np.ndarray, source: np.ndarray, of: np.ndarray) -> None:
    for place in range(len(to)):
        into, added = target[to[place]], source[of[place]]
        for unit in range(len(into)):
            into[unit] += added[unit]
