"""A network's first layer, trained on sparse input.

Nearly all of a bag-of-n-grams network is its first layer, and Keras spends its time rewriting all
of that at every step. This takes the same Adam steps, but visits only the rows of the n-grams that
occur, once, to learn from one batch and to compute the next. A row that is absent for some steps
would have drifted on its momentum; the drift has a closed form, and is added when it next occurs.
"""

from typing import NamedTuple

import numba
import numpy as np
from scipy.sparse import csr_matrix

from nli_helpers.parallel import cores, thread_map

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7  # Keras's
_SLICES = 4  # fixed, so that sums round the same way on any number of cores
_WORTH_SPREADING = 2_000_000  # weights


class Batch(NamedTuple):
    """A batch by columns: feature `j` has `values[bounds[j]:bounds[j + 1]]`, in those `rows`."""

    bounds: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    size: int


def batch_of(X: csr_matrix, rows: np.ndarray, dropout: float, rng: np.random.Generator) -> Batch:
    """Some rows of `X`, with a last column of ones for the bias."""
    part = X[rows]
    if dropout:
        part.data *= (rng.random(part.nnz, np.float32) >= dropout) / np.float32(1 - dropout)
        part.eliminate_zeros()
    part = part.tocsc()
    return Batch(
        np.append(part.indptr, part.nnz + len(rows)).astype(np.uint32),
        np.concatenate([part.indices, np.arange(len(rows))], dtype=np.uint32, casting="unsafe"),
        np.concatenate([part.data, np.ones(len(rows), np.float32)]),
        len(rows),
    )


class InputLayer:
    """Trains `weights` in place: a row for each feature, and a last row for the bias."""

    def __init__(self, weights: np.ndarray, learning_rate: float, max_steps: int) -> None:
        self._weights = weights
        self._moments = np.zeros((len(weights), 2, weights.shape[1]), np.float32)
        self._steps_taken = np.zeros(len(weights), np.int64)
        self._step = 0
        steps = np.arange(1, max_steps + 2)
        self._rates = learning_rate * np.sqrt(1 - BETA_2**steps) / (1 - BETA_1**steps)
        none = np.zeros(len(weights) + 1, np.uint32)
        self._nothing = self._batch = Batch(none, none[:0], np.zeros(0, np.float32), 0)

    def advance(self, gradient: np.ndarray | None, following: Batch | None) -> np.ndarray:
        """Learn from the gradient of the last output, then give the output for `following`.

        With no batch to follow, every row is brought up to date.
        """
        width = self._weights.shape[1]
        self._step += gradient is not None
        gradient = np.zeros((0, width), np.float32) if gradient is None else gradient
        last, self._batch = self._batch, following or self._nothing
        outputs = np.zeros((_SLICES, self._batch.size, width), np.float32)
        edges = np.linspace(0, len(self._weights), _SLICES + 1).astype(int)
        state = (self._weights, self._moments, self._steps_taken, self._rates, self._step)

        def sweep(parts: range) -> None:
            for part in parts:
                span = (edges[part], edges[part + 1])
                _sweep(*state, *span, last, gradient, self._batch, outputs[part])

        threads = min(cores(), _SLICES) if self._weights.size > _WORTH_SPREADING else 1
        thread_map(sweep, [range(first, _SLICES, threads) for first in range(threads)])
        return outputs.sum(axis=0)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sweep(
    weights: np.ndarray,
    moments: np.ndarray,
    steps_taken: np.ndarray,
    rates: np.ndarray,
    step: int,
    first: int,
    stop: int,
    last: Batch,
    gradient: np.ndarray,
    following: Batch,
    output: np.ndarray,
) -> None:
    width = weights.shape[1]
    total = np.empty(width, np.float32)
    for feature in range(first, stop):
        start, end = last.bounds[feature], last.bounds[feature + 1]
        needed = following.size == 0 or following.bounds[feature] < following.bounds[feature + 1]
        if start == end and not needed:
            continue
        if start < end:
            total[:] = 0
            for slot in range(start, end):
                row, value = last.rows[slot], last.values[slot]
                for unit in range(width):
                    total[unit] += value * gradient[row, unit]
            rate = np.float32(rates[step - 1])
            for unit in range(width):
                mean, square = moments[feature, 0, unit], moments[feature, 1, unit]
                mean += (total[unit] - mean) * np.float32(1 - BETA_1)
                square += (total[unit] * total[unit] - square) * np.float32(1 - BETA_2)
                moments[feature, 0, unit], moments[feature, 1, unit] = _normal(mean), square
                weights[feature, unit] -= rate * mean / (np.sqrt(square) + np.float32(EPSILON))
        elif 0 < steps_taken[feature] < step:
            drift, mean_decay, square_decay = _coast(rates, steps_taken[feature], step)
            for unit in range(width):
                mean, square = moments[feature, 0, unit], moments[feature, 1, unit]
                weights[feature, unit] -= drift * mean / (np.sqrt(square) + np.float32(EPSILON))
                moments[feature, 0, unit] = _normal(mean * mean_decay)
                moments[feature, 1, unit] = square * square_decay
        steps_taken[feature] = step
        for slot in range(following.bounds[feature], following.bounds[feature + 1]):
            row, value = following.rows[slot], following.values[slot]
            for unit in range(width):
                output[row, unit] += value * weights[feature, unit]


@numba.njit(cache=True, nogil=True)
def _coast(rates: np.ndarray, since: int, step: int) -> tuple[np.float32, ...]:
    """What steps without a gradient do to a row: its drift, and the decay of its two moments."""
    drift, share = 0.0, 1.0
    for rate in rates[since : min(step, since + 200)]:  # by then the momentum is spent
        share *= BETA_1 / BETA_2**0.5
        drift += rate * share
    gap = step - since
    return np.float32(drift), np.float32(BETA_1**gap), np.float32(BETA_2**gap)


@numba.njit(inline="always")
def _normal(value: np.float32) -> np.float32:
    """A dead unit's momentum decays into denormal numbers, which are very slow on some CPUs."""
    return value if abs(value) > np.float32(1e-30) else np.float32(0)
