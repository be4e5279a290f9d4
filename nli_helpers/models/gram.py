"""All the dot products between the rows of a wide matrix."""

import numba
import numpy as np
from scipy.linalg.blas import ssyrk
from scipy.sparse import csr_matrix

from nli_helpers import sparse
from nli_helpers.parallel import cores, thread_map

# A column in more than this share of the rows is cheaper to multiply densely, zeros and all.
_DENSE_SHARE = 0.1
_DENSE_CELLS = 2**25  # at a time


def add_gram(gram: np.ndarray, matrix: csr_matrix | np.ndarray, weight: float) -> None:
    """Add `weight * matrix @ matrix.T` to the lower triangle of `gram`, which is float32."""
    if isinstance(matrix, np.ndarray):
        # BLAS sees the transpose, so its upper triangle is our lower one.
        ssyrk(weight, matrix.T, beta=1.0, c=gram.T, trans=True, overwrite_c=True)
        return
    is_common = sparse.document_frequency(matrix) > _DENSE_SHARE * matrix.shape[0]
    common = sparse.take_columns(matrix, is_common)
    width = max(1, _DENSE_CELLS // matrix.shape[0])
    for first in range(0, common.shape[1], width):
        add_gram(gram, common[:, first : first + width].toarray(), weight)
    rare = sparse.take_columns(matrix, ~is_common)
    by_row = (rare.data, rare.indices, rare.indptr)
    by_column = _transpose(*by_row, rare.shape[1])
    step = cores()
    thread_map(
        lambda first: _add_sparse(gram, weight, first, step, *by_row, *by_column), range(step)
    )


@numba.njit(cache=True, nogil=True)
def _transpose(
    data: np.ndarray, indices: np.ndarray, bounds: np.ndarray, width: int
) -> tuple[np.ndarray, ...]:
    """The matrix by columns, and where each of its values went."""
    starts = np.zeros(width + 1, np.uint32)
    for column in indices:
        starts[np.uint32(column + 1)] += 1
    starts = np.cumsum(starts).astype(np.uint32)
    ends = starts.copy()
    values, rows = np.empty(len(data), np.float32), np.empty(len(data), np.uint32)
    places = np.empty(len(data), np.uint32)
    for row in range(len(bounds) - 1):
        for slot in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            places[slot] = place = ends[np.uint32(indices[slot])]
            values[place], rows[place] = data[slot], row
            ends[np.uint32(indices[slot])] += 1
    return values, rows, starts, places


@numba.njit(cache=True, nogil=True)
def _add_sparse(
    gram: np.ndarray,
    weight: float,
    first: int,
    step: int,
    data: np.ndarray,
    indices: np.ndarray,
    bounds: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
) -> None:
    for row in range(first, len(gram), step):
        products = gram[row]
        for slot in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            value = np.float32(weight * data[slot])
            for other in range(starts[np.uint32(indices[slot])], np.uint32(places[slot] + 1)):
                products[rows[other]] += value * values[other]
