"""The one n-gram counter.

Sorting positions by the symbols that follow them puts equal n-grams side by side, for every n at
once. One pass then numbers the n-grams in alphabetical order and counts them for each text. The
alphabet is cut into bands, which are counted apart: each fits a core's cache, and needs no other.
"""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.sparse import csr_matrix

from nli_helpers.errors import NLIError
from nli_helpers.features import sorting
from nli_helpers.features.streams import Stream
from nli_helpers.features.vocabulary import Vocabulary
from nli_helpers.parallel import check_fits, thread_map

MAX_ORDER = 50
_BAND_SIZE, _MOST_BANDS = 100_000, 32  # positions, and bands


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
    low, high = min(orders(ngram_range)), max(orders(ngram_range))
    capacity = len(stream.symbols) * (high - low + 1)
    job = f"Counting {low}- to {high}-grams in {len(stream.bounds) - 1:,} texts"
    advice = "Use fewer n-gram lengths or fewer texts."
    if capacity >= 2**31:
        raise NLIError(f"{job} meets {capacity:,} n-grams, and the limit is {2**31:,}. {advice}")
    check_fits(8 * capacity + 12 * len(stream.symbols), job, advice)
    n_texts = len(stream.bounds) - 1
    n_bands = min(len(stream.symbols) // _BAND_SIZE + 1, _MOST_BANDS)
    by_band, sizes = _deal(stream.symbols, stream.bounds, len(stream.alphabet), n_bands)
    edges = np.cumsum([0, *sizes.sum(axis=0)])
    # Each text has room for all its n-grams, band after band.
    starts = (sizes.cumsum().reshape(sizes.shape) - sizes) * (high - low + 1)
    ends = starts.astype(np.uint32)
    columns, counts = np.empty(capacity, np.int32), np.empty(capacity, np.int32)

    def count_band(band: int) -> np.ndarray:
        positions = by_band[edges[band] : edges[band + 1]]
        order, repeats = sorting.sort(stream, positions, high)
        positions = positions.take(order)
        rows = np.repeat(np.arange(n_texts, dtype=np.int32), sizes[:, band]).take(order)
        lengths, shared = sorting.overlaps(stream.symbols, positions, repeats, high)
        ends[:, band] = _tally(
            rows, lengths, shared, low, high, ends[:, band].copy(), columns, counts
        )
        return _spell_columns(stream.symbols, positions, lengths, shared, low, high)

    grams = thread_map(count_band, range(n_bands))
    first_columns = np.cumsum([0, *map(len, grams)])
    bounds = _close_gaps(starts, ends, first_columns, columns, counts)
    for array in (columns, counts):
        array.resize(bounds[-1], refcheck=False)
    matrix = csr_matrix((counts, columns, bounds), shape=(n_texts, first_columns[-1]))
    matrix.has_canonical_format = True
    return Counts(matrix, Vocabulary(np.concatenate(grams), stream.alphabet))


def orders(ngram_range: tuple[int, int]) -> range:
    """The lengths in a range of n-grams, which is checked."""
    match list(np.atleast_1d(ngram_range).tolist()):
        case [int(low), int(high)] if 1 <= low <= high <= MAX_ORDER:
            return range(low, high + 1)
    raise NLIError(
        f"ngram_range must be two whole numbers with 1 <= shortest <= longest <= {MAX_ORDER}, "
        f"not {ngram_range!r}."
    )


@numba.njit(cache=True, nogil=True)
def _deal(
    symbols: np.ndarray, bounds: np.ndarray, n_symbols: int, n_bands: int
) -> tuple[np.ndarray, np.ndarray]:
    """The positions, band by band, and how many each text has in each band."""
    frequency = np.zeros(n_symbols, np.int64)
    for symbol in symbols:
        frequency[np.uint32(symbol)] += 1
    band_of, ends = np.empty(n_symbols, np.uint8), np.zeros(n_bands, np.uint32)
    for symbol, before in enumerate(np.cumsum(frequency) - frequency):
        band_of[symbol] = band = before * n_bands // (len(symbols) + 1)
        ends[band + 1 :] += np.uint32(frequency[symbol])
    positions = np.empty(len(symbols), np.int32)
    sizes = np.empty((len(bounds) - 1, n_bands), np.int64)
    for row in range(len(sizes)):
        sizes[row] = ends
        for position in range(np.uint32(bounds[row]), np.uint32(bounds[row + 1])):
            own = band_of[np.uint32(symbols[position])]
            positions[ends[own]] = position
            ends[own] += 1
        sizes[row] = ends - sizes[row]
    return positions, sizes


@numba.njit(cache=True, nogil=True)
def _spell_columns(
    symbols: np.ndarray,
    positions: np.ndarray,
    lengths: np.ndarray,
    shared: np.ndarray,
    low: int,
    high: int,
) -> np.ndarray:
    n_columns = 0
    for index in range(len(positions)):
        n_columns += max(lengths[index], low - 1) - max(shared[index], low - 1)
    grams, column = np.zeros((n_columns, high), np.int32), 0
    for index, position in enumerate(positions):
        for order in range(max(low, shared[index] + 1), lengths[index] + 1):
            for place in range(order):
                grams[column, place] = symbols[np.uint32(position + place)]
            column += 1
    return grams


@numba.njit(cache=True, nogil=True)
def _tally(
    rows: np.ndarray,
    lengths: np.ndarray,
    shared: np.ndarray,
    low: int,
    high: int,
    ends: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Add to each row's room from its end, and return the new ends."""
    current = np.zeros(high + 1, np.int32)  # the column of this position's n-gram of each order
    # For each row and order: the column when the row was last met, its slot, and its count.
    latest = np.full((len(ends), high - low + 1, 3), -1, np.int32)
    n_columns = 0
    for index in range(len(rows)):
        row = np.uint32(rows[index])
        end = ends[row]
        for order in range(np.uint32(low), np.uint32(lengths[index] + 1)):
            place = np.uint32(order - low)
            is_new = order > shared[index]
            column = n_columns if is_new else current[order]
            n_columns += is_new
            first_in_row = latest[row, place, 0] != column
            slot = end if first_in_row else np.uint32(latest[row, place, 1])
            end = np.uint32(end + first_in_row)
            current[order] = latest[row, place, 0] = columns[slot] = column
            latest[row, place, 1] = slot
            so_far = 0 if first_in_row else latest[row, place, 2]
            counts[slot] = latest[row, place, 2] = so_far + 1
        ends[row] = end
    return ends


@numba.njit(cache=True, nogil=True)
def _close_gaps(
    starts: np.ndarray,
    ends: np.ndarray,
    first_columns: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """Join the bands into rows, with the columns numbered through. Returns the rows' bounds."""
    bounds, to = np.zeros(len(starts) + 1, np.int32), np.uint64(0)
    for row in range(len(starts)):
        for band in range(starts.shape[1]):
            first = first_columns[band]
            for slot in range(np.uint64(starts[row, band]), np.uint64(ends[row, band])):
                columns[to], counts[to] = columns[slot] + first, counts[slot]
                to += np.uint64(1)
        bounds[row + 1] = to
    return bounds
