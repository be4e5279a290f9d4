"""Fit on some texts and score others: the one step under every experiment and every stack.

Its results are cached, so ensembles share their members' fits with each other and with sweeps.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from nli_helpers import cache
from nli_helpers.cache import Arrays
from nli_helpers.essays import locate
from nli_helpers.features.tagging import tagger_version
from nli_helpers.models.base import Classifier, class_scores
from nli_helpers.models.recipes import describe, parts

Fit = Callable[[Any, np.ndarray, np.ndarray, np.ndarray], Arrays]


def fit_and_score(
    estimator: Any, train: np.ndarray, y: np.ndarray, test: np.ndarray, inner: bool = False
) -> Arrays:
    """`classes`, the test texts' `scores` and `predicted` classes, and how the training went."""
    model = clone(estimator)
    if hasattr(model, "score_held_out"):
        return model.score_held_out(train, y, test)
    has_features = isinstance(model, Pipeline) and len(model) > 1
    if inner or not (has_features and isinstance(_last(model), Classifier)):
        return outcome_of(model.fit(train, y), test)
    features = model[:-1].fit_transform(train, y)
    accuracy = model[-1].fit(features, y).score(features, y)
    return outcome_of(model, test) | {"training_accuracy": np.array(accuracy)}


def outcome_of(model: Any, test: Any) -> Arrays:
    final = _last(model)
    classes, scores = np.array(model.classes_.tolist()), class_scores(model, test)
    # Another library's classifier need not predict its highest score.
    ours = isinstance(final, Classifier)
    predicted = classes[scores.argmax(axis=1)] if ours else np.array(list(model.predict(test)))
    history = {f"history {name}": np.array(v) for name, v in getattr(final, "history_", {}).items()}
    converged = np.array(all(map(_converged, parts(model))))
    return {
        "classes": classes,
        "scores": scores,
        "predicted": predicted,
        "converged": converged,
    } | (history if ours else {})


def held_out(
    estimator: Any, train: np.ndarray, y: np.ndarray, test: np.ndarray, fit: Fit = fit_and_score
) -> Arrays:
    """`fit_and_score`, from the cache where the texts are a corpus's and we know the estimator."""
    recipe, located = describe(estimator), locate([*train, *test])
    if recipe is None or located is None:
        return fit(estimator, train, y, test)
    collection, rows = located
    texts = (collection.digest, tagger_version(collection.tagger), rows.tobytes(), len(train))
    key = cache.digest(recipe, texts, np.asarray(y).tolist())
    return cache.remember(key, lambda: fit(estimator, train, y, test))


def aligned(scores: np.ndarray, own_classes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Scores with a column for each of `classes`. Those that the model never saw rank last."""
    are_probabilities = (scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=1e-3)
    full = np.zeros((len(scores), len(classes)))
    if not are_probabilities:
        full += scores.min(axis=1, keepdims=True) - 1
    full[:, np.searchsorted(classes, own_classes)] = scores
    return full


def _last(model: Any) -> Any:
    return _last(model[-1]) if isinstance(model, Pipeline) else model


def _converged(part: Any) -> bool:
    if type(part).__name__ == "LinearSVC" and hasattr(part, "n_iter_"):
        return bool(part.n_iter_ < part.max_iter)
    return bool(getattr(part, "converged_", True))
