"""A score, shared out among n-grams and among the parts that have no place in a text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from nli_helpers.features import Ngrams

BIAS = "bias"
UNEXPLAINED = "unexplained"  # what an approximate method misses, so that the sum still holds


class Block(NamedTuple):
    """Contributions, with a row for each text and a column for each n-gram of a counter."""

    ngrams: Ngrams
    matrix: csr_matrix


@dataclass
class Evidence:
    """The contributions to one score for each of some texts, and the methods that found them."""

    blocks: list[Block] = field(default_factory=list)
    placeless: dict[str, np.ndarray] = field(default_factory=dict)
    methods: tuple[str, ...] = ()

    def __add__(self, other: "Evidence") -> "Evidence":
        placeless = dict(self.placeless)
        for name, values in other.placeless.items():
            placeless[name] = placeless.get(name, 0) + values
        methods = tuple(dict.fromkeys(self.methods + other.methods))
        return Evidence(self.blocks + other.blocks, placeless, methods)

    def adding_up_to(self, scores: np.ndarray) -> "Evidence":
        found = sum(row_sums(block.matrix) for block in self.blocks) + sum(self.placeless.values())
        return self + Evidence(placeless={UNEXPLAINED: scores - found})

    def totals(self) -> Iterator[tuple[Ngrams, np.ndarray, np.ndarray]]:
        """Each counter, the columns that occur, and their contributions over all the texts."""
        for ngrams, matrix in self.blocks:
            columns, places = np.unique(matrix.indices, return_inverse=True)
            yield ngrams, columns, np.bincount(places, matrix.data, len(columns))


def together(parts: Iterable[Evidence]) -> Evidence:
    return sum(parts, Evidence())


def one_row(ngrams: Ngrams, columns: np.ndarray, values: np.ndarray, row: int, rows: int) -> Block:
    """The block of `rows` texts in which only one has contributions."""
    bounds = (np.arange(rows + 1) > row) * len(columns)
    return Block(ngrams, csr_matrix((values, columns, bounds), (rows, len(ngrams.vocabulary_))))


def row_sums(matrix: csr_matrix) -> np.ndarray:
    return np.bincount(rows_of(matrix), matrix.data, matrix.shape[0])


def rows_of(matrix: csr_matrix) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
