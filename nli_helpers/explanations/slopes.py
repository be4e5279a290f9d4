"""How much each input of a small function, such as a combiner, counts for its output."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax

from nli_helpers.models import Ensemble

_ROUNDS = 16


def linear_weights(model: Any) -> tuple[np.ndarray, np.ndarray]:
    """A linear classifier's weights and biases, with a row for each class even if there are two."""
    weights = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
    biases = np.broadcast_to(model.intercept_, len(weights))
    if len(weights) > 1:
        return weights, biases
    signs = np.array([-1, 1]) / (2 if hasattr(model, "predict_proba") else 1)
    return signs[:, None] * weights, signs * biases


def is_linear(model: Any) -> bool:
    # An SVC has weights too, but for pairs of classes, which then vote.
    pairwise = hasattr(model, "support_vectors_") and len(model.classes_) > 2
    needs = ("coef_", "intercept_", "decision_function")
    return all(hasattr(model, name) for name in needs) and not pairwise


def combiner_slopes(
    ensemble: Ensemble, scores: np.ndarray, directions: np.ndarray
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The weight of each of the members' `scores` in the ensemble's, and the method if inexact."""
    combiner, n_members = ensemble.combiner_, len(scores)
    if combiner == "mean":
        return np.broadcast_to(directions / n_members, scores.shape), ()
    if is_linear(combiner) and not hasattr(combiner, "predict_proba"):
        return np.stack(np.hsplit(directions @ linear_weights(combiner)[0], n_members)), ()
    if combiner == "plurality":
        votes = directions[np.arange(len(directions)), scores.argmax(axis=2)] / n_members
        margins = (scores * directions).sum(axis=2)
        scale = np.divide(votes, margins, out=np.zeros_like(votes), where=votes * margins > 0)
        return scale[..., None] * directions, ("rescaled votes",)
    slopes = [path_slopes(ensemble.combine, scores[:, n], d) for n, d in enumerate(directions)]
    return np.stack(slopes, axis=1), ("path attribution",)


def softmax_slopes(probabilities: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The weight of each logit in `probabilities @ directions`, text by text."""
    logits = np.log(np.maximum(probabilities.astype(float), 1e-300))
    slopes = np.concatenate(
        [
            path_slopes(lambda z: softmax(z[0], axis=1), row[None], direction)
            for row, direction in zip(logits, directions, strict=True)
        ]
    )
    return slopes - slopes.mean(axis=1, keepdims=True)  # logits are known up to a constant


def path_slopes(
    combine: Callable[[np.ndarray], np.ndarray], scores: np.ndarray, direction: np.ndarray
) -> np.ndarray:
    """Integrated gradients without gradients, for one text's scores (members, classes).

    From members that favour no class, walk to their real scores in small steps of one score at a
    time. Each score is credited with the changes that its own steps make.
    """
    start = np.broadcast_to(scores.mean(axis=1, keepdims=True), scores.shape).ravel()
    distance, size = scores.ravel().astype(float) - start, scores.size
    there_and_back = np.r_[np.arange(size), np.arange(size)[::-1]]
    moved = np.tile(there_and_back, _ROUNDS // 2)
    progress = np.vstack([np.zeros(size), np.eye(size)[moved].cumsum(axis=0) / _ROUNDS])
    path = (start + progress * distance).reshape(-1, *scores.shape).swapaxes(0, 1)
    credit = np.bincount(moved, np.diff(combine(path) @ direction))
    slopes = np.divide(credit, distance, out=np.zeros(size), where=np.abs(distance) > 1e-6)
    return slopes.reshape(scores.shape)
