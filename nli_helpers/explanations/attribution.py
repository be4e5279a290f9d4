"""The best method for each kind of model."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from nli_helpers import sparse
from nli_helpers.errors import NLIError, unknown
from nli_helpers.explanations import slopes
from nli_helpers.explanations.evidence import BIAS, Evidence, rows_of, together
from nli_helpers.explanations.occlusion import occlude
from nli_helpers.explanations.tracing import Untraceable, steps_of, trace
from nli_helpers.models import MLP, Ensemble, SummedKernels, class_scores

EXACT = "exact contributions"


def direction_of(model: Any, towards: str, against: str | None = None) -> np.ndarray:
    """The weights that turn a model's scores into that of `towards`, less that of `against`."""
    if not hasattr(model, "classes_"):
        raise NLIError("Only a fitted classifier can be explained. `result.model(fold)` gives one.")
    classes = list(model.classes_)
    direction = np.zeros(len(classes))
    for l1, sign in [(towards, 1)] + [(against, -1)] * (against is not None):
        if l1 not in classes:
            raise unknown("L1", l1, classes)
        direction[classes.index(l1)] += sign
    return direction


def attribute(
    model: Any, texts: np.ndarray, directions: np.ndarray, as_member: bool = False
) -> Evidence:
    """What makes up each text's scores, weighted by its row of `directions`.

    Of a model that is linear before its softmax we explain the logits, where the sum is exact.
    An ensemble sees its members' probabilities, so `as_member` explains those.
    """
    *steps, final = steps_of(model)
    is_kernel = not steps and isinstance(final, SummedKernels)
    if not steps and isinstance(final, Ensemble):
        return _of_ensemble(final, texts, directions)
    with suppress(Untraceable):
        if isinstance(final, MLP):
            return _of_network(steps, final, texts, directions)
        if is_kernel or slopes.is_linear(final):
            explain = _of_kernels if is_kernel else _of_linear
            if not (as_member and hasattr(final, "predict_proba")):
                return explain(steps, final, texts, directions)
            scores = class_scores(model, texts)
            evidence = explain(steps, final, texts, slopes.softmax_slopes(scores, directions))
            undecided = Evidence([], {BIAS: directions.mean(axis=1)}, ("path attribution",))
            return (evidence + undecided).adding_up_to((scores * directions).sum(axis=1))
    return occlude(model, texts, directions)


def _of_linear(steps: list[Any], model: Any, texts: np.ndarray, directions: np.ndarray) -> Evidence:
    X, (weights, biases) = _vectors(steps, texts), slopes.linear_weights(model)
    rows, factors = rows_of(X), np.zeros(X.nnz)
    for place in np.flatnonzero(directions.any(axis=0)):
        factors += directions[rows, place] * weights[place, X.indices]
    evidence = trace(steps, sparse.with_data(X, X.data * factors))
    return evidence + Evidence([], {BIAS: directions @ biases}, (EXACT,))


def _of_network(steps: list[Any], mlp: MLP, texts: np.ndarray, directions: np.ndarray) -> Evidence:
    X = _vectors(steps, texts)
    evidence = trace(steps, sparse.with_data(X, X.data * mlp.mean_gradient(X, directions).data))
    of_empty_text = mlp.predict_proba(csr_matrix((1, X.shape[1])))[0]
    evidence += Evidence([], {BIAS: directions @ of_empty_text}, ("integrated gradients",))
    return evidence.adding_up_to((mlp.predict_proba(X) * directions).sum(axis=1))


def _of_kernels(
    steps: list[Any], model: SummedKernels, texts: np.ndarray, directions: np.ndarray
) -> Evidence:
    evidence = Evidence([], {BIAS: directions @ model.intercept_}, (EXACT,))
    for view, coef in zip(model.views_, model.coefs_, strict=True):
        X = sparse.as_rows(view.transform(texts))
        factors = np.einsum("ij,ij->i", coef[X.indices], directions[rows_of(X)])
        evidence += trace(steps_of(view), sparse.with_data(X, X.data * factors))
    return evidence


def _of_ensemble(ensemble: Ensemble, texts: np.ndarray, directions: np.ndarray) -> Evidence:
    scores = ensemble.member_scores(texts)
    weights, methods = slopes.combiner_slopes(ensemble, scores, directions)
    offset = (ensemble.combine(scores) * directions).sum(axis=1) - (weights * scores).sum((0, 2))
    members = together(
        attribute(member, texts, own, as_member=True)
        for member, own in zip(ensemble.members_, weights, strict=True)
    )
    return members + Evidence([], {BIAS: offset}, methods)


def _vectors(steps: list[Any], texts: np.ndarray) -> csr_matrix:
    if not steps:
        raise NLIError("This model takes vectors. Explain the whole pipeline, which takes texts.")
    for step in steps:
        texts = step.transform(texts)
    return sparse.as_rows(texts)
