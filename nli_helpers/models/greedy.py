"""A systematic search for a feature set, which Chan et al. leave as future work."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import f1_score
from sklearn.utils.validation import check_is_fitted

from nli_helpers.errors import NLIError
from nli_helpers.models.base import Classifier, as_decision
from nli_helpers.models.voting import vote


class GreedyVote(Classifier):
    """A combiner for `Ensemble` that chooses which members vote.

    It starts with none, and again and again adds the member that gives the vote the best macro F1.
    Inside an ensemble it sees only out-of-fold scores of training texts, so any split tests it on
    texts that the search never saw. `order_` lists all members as they were added, `path_` has the
    macro F1 after each, and `chosen_` is the start of `order_` up to the first best.
    """

    def __init__(self, rule: str = "mean") -> None:
        self.rule = rule

    def fit(self, X: Any, y: Any) -> Self:
        classes = self._learn_classes(y, len(X))
        scores = self._by_member(X)

        def macro_f1(members: list[int]) -> float:
            predicted = vote(scores[members], self.rule).argmax(axis=1)
            return float(f1_score(classes, predicted, average="macro"))

        self.order_: list[int] = []
        self.path_: list[float] = []
        while left := [member for member in range(len(scores)) if member not in self.order_]:
            trials = [macro_f1([*self.order_, member]) for member in left]
            self.order_.append(left[np.argmax(trials)])
            self.path_.append(max(trials))
        self.chosen_ = self.order_[: np.argmax(self.path_) + 1]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "chosen_")
        return as_decision(vote(self._by_member(X)[self.chosen_], self.rule))

    def _by_member(self, X: Any) -> np.ndarray:
        """Members' scores that stand side by side, as (members, texts, classes)."""
        X, n_classes = np.asarray(X, float), len(self.classes_)
        if X.ndim != 2 or not X.shape[1] or X.shape[1] % n_classes:
            raise NLIError(f"Expected {n_classes} scores from each member, side by side.")
        return np.stack(np.hsplit(X, X.shape[1] // n_classes))
