"""The one n-gram counter.

Sorting all positions by the symbols that follow them puts equal n-grams side by side, for every
n at once. One pass then numbers the n-grams in alphabetical order and counts them for each text.
"""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.sparse import csr_matrix

from nli_helpers.errors import NLIError
from nli_helpers.features.streams import Stream
from nli_helpers.features.vocabulary import Vocabulary
from nli_helpers.parallel import check_fits

MAX_ORDER = 50


@dataclass(frozen=True)
class Counts:
    """One row for each text and one column for each n-gram in any of them."""

    matrix: csr_matrix
    vocabulary: Vocabulary

    @property
    def nbytes(self) -> int:
        return self.matrix.data.nbytes + self.matrix.indices.nbytes + self.vocabulary.grams.nbytes


def count(stream: Stream, ngram_range: tuple[int, int]) -> Counts:
    """Count the n-grams of every length in `ngram_range`, both ends included."""
    low, high = _checked(ngram_range)
    capacity = len(stream.symbols) * (high - low + 1)
    job = f"Counting {low}- to {high}-grams in {len(stream.bounds) - 1:,} texts"
    advice = "Use fewer n-gram lengths or fewer texts."
    if capacity >= 2**31:
        raise NLIError(f"{job} meets {capacity:,} n-grams, and the limit is {2**31:,}. {advice}")
    check_fits(8 * capacity + 16 * len(stream.symbols), job, advice)
    symbols = np.concatenate([stream.symbols, np.zeros(high, np.int32)])
    positions = _sorted_positions(symbols, len(stream.alphabet), high)
    lengths, shared = _overlaps(symbols, positions, high)
    sizes = np.diff(stream.bounds)
    rows = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes).take(positions)
    n_columns = int((np.maximum(lengths, low - 1) - np.maximum(shared, low - 1)).sum())
    grams = np.zeros((n_columns, high), np.int32)
    columns, counts = np.empty(capacity, np.int32), np.zeros(capacity, np.int32)
    starts = stream.bounds * (high - low + 1)
    _spell_columns(symbols, positions, lengths, shared, low, grams)
    ends = _tally(rows, lengths, shared, low, high, starts, columns, counts)
    bounds = _close_gaps(starts, ends, columns, counts)
    for array in (columns, counts):
        array.resize(bounds[-1], refcheck=False)
    matrix = csr_matrix((counts, columns, bounds), shape=(len(sizes), n_columns))
    matrix.has_canonical_format = True
    return Counts(matrix, Vocabulary(grams, stream.alphabet))


def _checked(ngram_range: tuple[int, int]) -> tuple[int, int]:
    match list(np.atleast_1d(ngram_range).tolist()):
        case [int(low), int(high)] if 1 <= low <= high <= MAX_ORDER:
            return low, high
    raise NLIError(
        f"ngram_range must be two whole numbers with 1 <= shortest <= longest <= {MAX_ORDER}, "
        f"not {ngram_range!r}."
    )


def _sorted_positions(symbols: np.ndarray, n_symbols: int, depth: int) -> np.ndarray:
    """All positions, ordered by their next `depth` symbols.

    NumPy sorts integers many times faster than it finds their order, so each key carries its own
    index under as many symbols as fit. The last symbols go first, as in a radix sort.
    """
    size = len(symbols) - depth
    index_bits, symbol_bits = size.bit_length(), max(1, (n_symbols - 1).bit_length())
    per_key = (64 - index_bits) // symbol_bits
    positions, keys = np.arange(size, dtype=np.int32), np.empty(size, np.uint64)
    for first in reversed(range(0, depth, per_key)):
        _pack(
            symbols[first:], positions, min(per_key, depth - first), symbol_bits, index_bits, keys
        )
        keys.sort()
        keys &= np.uint64(2**index_bits - 1)
        positions = positions.take(keys.view(np.int64))
    return positions


@numba.njit(cache=True, nogil=True)
def _pack(
    symbols: np.ndarray,
    positions: np.ndarray,
    width: int,
    symbol_bits: int,
    index_bits: int,
    keys: np.ndarray,
) -> None:
    for index, position in enumerate(positions):
        key = 0
        for place in range(width):
            key = key << symbol_bits | symbols[np.uint32(position + place)]
        keys[index] = key << index_bits | index


@numba.njit(cache=True, nogil=True)
def _overlaps(symbols: np.ndarray, positions: np.ndarray, high: int) -> tuple[np.ndarray, ...]:
    """For each position: the symbols before a break, and how many the position before shares."""
    lengths, shared = np.empty(len(positions), np.uint8), np.empty(len(positions), np.uint8)
    previous = len(positions)  # in the padding, which shares nothing
    for index, position in enumerate(positions):
        length, common, unbroken, same = 0, 0, True, True
        for place in range(high):  # without branches, which the processor could not predict
            symbol = symbols[np.uint32(position + place)]
            unbroken &= symbol != 0
            same &= unbroken & (symbol == symbols[np.uint32(previous + place)])
            length += unbroken
            common += same
        lengths[index], shared[index], previous = length, common, position
    return lengths, shared


@numba.njit(cache=True, nogil=True)
def _spell_columns(
    symbols: np.ndarray,
    positions: np.ndarray,
    lengths: np.ndarray,
    shared: np.ndarray,
    low: int,
    grams: np.ndarray,
) -> None:
    column = 0
    for index, position in enumerate(positions):
        for order in range(max(low, shared[index] + 1), lengths[index] + 1):
            for place in range(order):
                grams[column, place] = symbols[np.uint32(position + place)]
            column += 1


@numba.njit(cache=True, nogil=True)
def _tally(
    rows: np.ndarray,
    lengths: np.ndarray,
    shared: np.ndarray,
    low: int,
    high: int,
    starts: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Fill each row's space from its start, and return where each ends."""
    ends = starts[:-1].astype(np.uint32)
    current = np.zeros(high + 1, np.int32)  # the column of this position's n-gram of each order
    latest = np.full((len(ends), high + 1), -1, np.int32)  # the same, when each row was last met
    slots = np.zeros((len(ends), high + 1), np.uint32)  # and where that count stands
    n_columns = 0
    for index in range(len(rows)):
        row = np.uint32(rows[index])
        end = ends[row]
        for order in range(np.uint32(low), np.uint32(lengths[index] + 1)):
            is_new = order > shared[index]
            column = n_columns if is_new else current[order]
            n_columns += is_new
            first_in_row = latest[row, order] != column
            slot = end if first_in_row else slots[row, order]
            end = np.uint32(end + first_in_row)
            current[order] = latest[row, order] = columns[slot] = column
            slots[row, order] = slot
            counts[slot] += 1
        ends[row] = end
    return ends


@numba.njit(cache=True, nogil=True)
def _close_gaps(
    starts: np.ndarray, ends: np.ndarray, columns: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    bounds = np.zeros(len(starts), np.int32)
    for row in range(len(ends)):
        to, size = np.uint64(bounds[row]), np.uint64(ends[row] - starts[row])
        for offset in range(size):
            slot = np.uint64(starts[row]) + offset
            columns[to + offset], counts[to + offset] = columns[slot], counts[slot]
        bounds[row + 1] = to + size
    return bounds
