"""Kernel ridge regression on a sum of kernels: the model of `best`."""

from collections.abc import Iterable
from math import ceil
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack
from scipy.special import softmax
from sklearn.base import clone
from sklearn.utils.metaestimators import _BaseComposition
from sklearn.utils.validation import check_is_fitted

from nli_helpers.errors import NLIError
from nli_helpers.essays import as_texts, independent_groups
from nli_helpers.models.base import Classifier
from nli_helpers.models.calibration import logistic_map
from nli_helpers.models.folds import deal
from nli_helpers.models.gram import add_gram
from nli_helpers.parallel import reserving, stop_if_cancelled, thread_map


class SummedKernels(Classifier, _BaseComposition):
    """Ridge regression from several named views of a text, with calibrated probabilities.

    Each view takes texts to vectors of about unit length, and its dot products count by its entry
    in `weights` (1 if it has none). What the regression would score each writer's texts, had it
    not seen them, has a closed form. Those scores are calibrated, so no inner folds are needed.

    `balance` goes from 0, where a large L1 is guessed as often as its size warrants, to 1, where
    all L1s are taken as equally likely.

    Kernels are quadratic in the number of texts. Past `max_texts`, the writers are dealt into
    parts of at most half that size, and the parts' models are averaged.
    """

    coefs_: list[np.ndarray]  # for each view, a row for each feature

    def __init__(
        self,
        views: list[tuple[str, Any]],
        weights: dict[str, float] | None = None,
        ridge: float = 0.03,
        balance: float = 0.5,
        max_texts: int = 14_000,
    ) -> None:
        self.views, self.weights, self.ridge = views, weights, ridge
        self.balance, self.max_texts = balance, max_texts

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self._get_params("views", deep=deep)

    def set_params(self, **params: Any) -> Self:
        return self._set_params("views", **params)

    def fit(self, X: Iterable[str], y: Any) -> Self:
        texts = as_texts(X)
        classes = self._learn_classes(y, len(texts))
        if not (self.views and self.ridge > 0):
            raise NLIError("Summed kernels need at least one view, and a ridge above 0.")
        targets = np.eye(len(self.classes_), dtype=np.float32)[classes]
        targets -= targets.mean(axis=0)
        self.views_ = [clone(view) for _, view in self.views]
        solve = self._solve if len(texts) <= self.max_texts else self._solve_in_parts
        rows, held_out = solve(texts, classes, targets)
        matrix, bias = logistic_map(held_out, classes[rows])
        self.coefs_ = [coef @ matrix.astype(np.float32) for coef in self.coefs_]
        self.intercept_ = bias - self.balance * np.log(np.bincount(classes))
        return self

    def predict_proba(self, X: Iterable[str]) -> np.ndarray:
        check_is_fitted(self, "intercept_")
        texts, fitted = as_texts(X), zip(self.views_, self.coefs_, strict=True)
        parts = thread_map(lambda pair: pair[0].transform(texts) @ pair[1], fitted)
        return softmax(sum(parts) + self.intercept_, axis=1)

    def _solve(
        self, texts: np.ndarray, classes: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Set `coefs_`. Returns some rows, and their scores from models that did not see them."""
        with self._reserving(len(texts) ** 2, sum(map(len, texts)) * len(self.views)):
            matrices = thread_map(lambda view: view.fit_transform(texts), self.views_)
            gram = np.zeros((len(texts), len(texts)), np.float32)
            for matrix, share in zip(matrices, self._shares(), strict=True):
                stop_if_cancelled()
                add_gram(gram, matrix, share)
            duals, factor = _ridge(gram, targets, self.ridge)
            weighted = zip(matrices, self._shares(), strict=True)
            self.coefs_ = thread_map(lambda pair: pair[0].T @ (pair[1] * duals), weighted)
            errors = _held_out_errors(factor, duals, independent_groups(texts))
        return np.arange(len(texts)), targets - errors

    def _solve_in_parts(
        self, texts: np.ndarray, classes: np.ndarray, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same in linear time, with one view in memory at once. The first part calibrates."""
        n_parts = ceil(2 * len(texts) / self.max_texts)
        dealt = deal(texts, classes, [1] * n_parts, seed=0)
        parts = [np.flatnonzero(dealt == part) for part in range(n_parts)]
        with self._reserving(sum(len(rows) ** 2 for rows in parts), 0):
            grams = [np.zeros((len(rows), len(rows)), np.float32) for rows in parts]
            for view, share in zip(self.views_, self._shares(), strict=True):
                stop_if_cancelled()
                matrix = view.fit_transform(texts)
                for gram, rows in zip(grams, parts, strict=True):
                    add_gram(gram, matrix[rows], share)
            duals = np.empty_like(targets)
            for rows in parts:
                duals[rows] = _ridge(grams.pop(0), targets[rows], self.ridge)[0]
        first, self.coefs_ = parts[0], []
        held_out = np.zeros_like(targets[first])
        for view, share in zip(self.views_, self._shares(), strict=True):
            matrix = view.transform(texts)
            total = matrix.T @ (share * duals)
            others = total - matrix[first].T @ (share * duals[first])
            held_out += matrix[first] @ others / (n_parts - 1)
            self.coefs_.append(total / n_parts)
        return first, held_out

    def _shares(self) -> np.ndarray:
        weights = np.array([(self.weights or {}).get(name, 1) for name, _ in self.views])
        return (weights / weights.sum()).astype(np.float32)

    def _reserving(self, cells: int, symbols: int) -> Any:
        size = 4 * cells + 3 * symbols  # about a third of the symbols leave a value and its column
        return reserving(size, "Summing these kernels", "Lower max_texts, or use fewer texts.")


def _ridge(gram: np.ndarray, targets: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """The dual coefficients, and the Cholesky factor that overwrites `gram`."""
    gram[np.diag_indices_from(gram)] += ridge
    factor, duals, failed = lapack.sposv(gram.T, targets, overwrite_a=True)
    if failed:
        raise NLIError("The kernel is singular. Raise the ridge, and scale each view to length 1.")
    return duals, factor


def _held_out_errors(factor: np.ndarray, duals: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each text's error under the model fitted without its group, from the kernel's inverse."""
    upper, _ = lapack.spotri(factor, overwrite_c=True)
    errors, by_group = np.empty_like(duals), np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[by_group]]
    for size in np.unique(sizes):
        rows = by_group[sizes == size].reshape(-1, size)
        pairs = rows[:, :, None], rows[:, None, :]
        errors[rows] = np.linalg.solve(upper[np.minimum(*pairs), np.maximum(*pairs)], duals[rows])
    return errors
