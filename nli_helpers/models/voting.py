"""Voting rules, and the bag of discriminants that votes by them."""

from typing import Any, Self

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.validation import check_is_fitted

from nli_helpers.errors import NLIError, unknown
from nli_helpers.models.base import Classifier

RULES = ("mean", "median", "plurality")


def vote(scores: np.ndarray, rule: str) -> np.ndarray:
    """Combine scores of shape (voters, texts, classes).

    The classes are in alphabetical order and `argmax` takes the first, which settles ties.
    """
    if rule not in RULES:
        raise unknown("voting rule", rule, RULES)
    if rule == "plurality":
        scores = scores.argmax(axis=2)[..., None] == np.arange(scores.shape[2])
    return np.median(scores, axis=0) if rule == "median" else scores.mean(axis=0)


class BaggedLDA(Classifier):
    """Linear discriminants, each fitted to its own bootstrap sample of every class."""

    def __init__(
        self,
        n_estimators: int = 25,
        max_samples: float = 1.0,
        rule: str = "mean",
        random_state: int | None = None,
    ) -> None:
        self.n_estimators, self.max_samples, self.rule = n_estimators, max_samples, rule
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X = np.asarray(X, float)
        if self.n_estimators < 1 or not 0 < self.max_samples <= 1:
            raise NLIError("A bag needs 1 estimator or more, and max_samples above 0 and up to 1.")
        classes = self._learn_classes(y, len(X))
        members = [np.flatnonzero(classes == place) for place in range(len(self.classes_))]
        rng = np.random.default_rng(self.random_state or 0)
        self.estimators_ = []
        for _ in range(self.n_estimators):
            sizes = (max(2, round(self.max_samples * len(rows))) for rows in members)
            sample = np.concatenate(list(map(rng.choice, members, sizes)))
            # Negligible with many texts. With few, the covariance would be nearly singular.
            shrinkage = min(1.0, 1e-6 + (X.shape[1] / len(sample)) ** 2)
            lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage)
            self.estimators_.append(lda.fit(X[sample], classes[sample]))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        scores = vote(np.stack([lda.predict_proba(X) for lda in self.estimators_]), self.rule)
        scores += 1e-12  # every class's median can be 0
        return scores / scores.sum(axis=1, keepdims=True)
