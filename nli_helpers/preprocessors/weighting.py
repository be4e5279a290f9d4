"""Counts to weights."""

from typing import Any, Self

import numba
import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nli_helpers import sparse
from nli_helpers.errors import unknown

_NORMS = {None: 0.0, "l1": 1.0, "l2": 2.0, "max": np.inf}


class Weighting(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Three independent switches, applied in this order.

    `binary` turns every count into 1. `idf` multiplies by scikit-learn's smoothed inverse document
    frequency. `norm` divides each text by its "l2" or "l1" norm, or by its largest value ("max",
    the thesis's linear normalisation). The defaults are those of `TfidfTransformer`. `root`
    lies between binary and counts: it takes each count's square root.
    """

    def __init__(
        self, binary: bool = False, idf: bool = True, norm: str | None = "l2", root: bool = False
    ) -> None:
        self.binary, self.idf, self.norm, self.root = binary, idf, norm, root

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.norm not in _NORMS:
            raise unknown("norm", self.norm, _NORMS)
        n_texts, self.n_features_in_ = (X := sparse.as_rows(X)).shape
        self.idf_ = np.ones(self.n_features_in_, np.float32)
        if self.idf:
            self.idf_ = inverse_frequency(sparse.document_frequency(X), n_texts)
        return self

    def transform(self, X: Any) -> csr_matrix:
        check_is_fitted(self)
        X = sparse.as_rows(X, self.n_features_in_)
        data = (
            np.ones_like(X.data) if self.binary else np.sqrt(X.data) if self.root else X.data.copy()
        )
        _weigh(data, X.indices, X.indptr, self.idf_, _NORMS[self.norm])
        return sparse.with_data(X, data)


def inverse_frequency(document_frequency: np.ndarray, n_texts: int) -> np.ndarray:
    by_frequency = np.log((1 + n_texts) / np.arange(1, n_texts + 2)) + 1
    return by_frequency.astype(np.float32).take(document_frequency)


@numba.njit(cache=True, nogil=True)
def _weigh(
    data: np.ndarray, indices: np.ndarray, bounds: np.ndarray, idf: np.ndarray, power: float
) -> None:
    for row in range(len(bounds) - 1):
        values, columns = data[bounds[row] : bounds[row + 1]], indices[bounds[row] :]
        total, squares, largest = 0.0, 0.0, 0.0
        for slot in range(len(values)):
            values[slot] *= idf[np.uint32(columns[slot])]
            size = abs(np.float64(values[slot]))
            total, squares, largest = total + size, squares + size * size, max(largest, size)
        if power and total:
            values /= np.float32(total if power == 1 else squares**0.5 if power == 2 else largest)
