"""Positions in a stream, in the alphabetical order of the symbols that follow them."""

import numba
import numpy as np

from nli_helpers.features.streams import Stream


def sort(stream: Stream, positions: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions' order by their next `depth` symbols, and which surely repeat the one before.

    NumPy sorts integers many times faster than it finds their order, so each key carries its own
    index under as many symbols as fit. The last symbols go first, as in a radix sort.
    """
    index_bits = len(positions).bit_length()
    symbol_bits = max(1, (len(stream.alphabet) - 1).bit_length())
    per_key = (64 - index_bits) // symbol_bits
    order, keys = np.arange(len(positions), dtype=np.int32), np.empty(len(positions), np.uint64)
    for first in reversed(range(0, depth, per_key)):
        stop = min(first + per_key, depth)
        _pack(stream.symbols, positions, order, first, stop, symbol_bits, index_bits, keys)
        keys.sort()
        order, repeats = _unpack(keys, index_bits, order)
    return order, repeats & (depth <= per_key)


@numba.njit(cache=True, nogil=True)
def _pack(
    symbols: np.ndarray,
    positions: np.ndarray,
    order: np.ndarray,
    first: int,
    stop: int,
    symbol_bits: int,
    index_bits: int,
    keys: np.ndarray,
) -> None:
    for index in range(len(order)):
        at, key = np.uint64(min(positions[np.uint32(order[index])] + first, len(symbols) - 1)), 0
        for _ in range(first, stop):
            key = key << symbol_bits | symbols[at]
            at += np.uint64(symbols[at] != 0)  # it stays at a break
        keys[index] = key << index_bits | index


@numba.njit(cache=True, nogil=True)
def _unpack(keys: np.ndarray, index_bits: int, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    new_order, repeats = np.empty_like(order), np.zeros(len(keys), np.bool_)
    mask = np.uint64(2**index_bits - 1)
    for index, key in enumerate(keys):
        new_order[index] = order[key & mask]
    for index in range(len(keys) - 1):
        repeats[index + 1] = keys[index] ^ keys[index + 1] <= mask
    return new_order, repeats


@numba.njit(cache=True, nogil=True)
def overlaps(
    symbols: np.ndarray, positions: np.ndarray, repeats: np.ndarray, high: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each position: the symbols before a break, and how many the position before shares."""
    lengths, shared = np.empty(len(positions), np.uint8), np.empty(len(positions), np.uint8)
    previous = last = len(symbols) - 1  # a break, which shares nothing
    length = 0
    for index, position in enumerate(positions):
        common = length
        if not repeats[index]:
            length, common, unbroken, same = 0, 0, True, True
            for place in range(high):  # without branches, which the processor could not predict
                symbol = symbols[np.uint32(min(position + place, last))]
                unbroken &= symbol != 0
                same &= unbroken & (symbol == symbols[np.uint32(min(previous + place, last))])
                length += unbroken
                common += same
            previous = position
        lengths[index], shared[index] = length, common
    return lengths, shared
