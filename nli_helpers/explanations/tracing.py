"""From the columns that a classifier sees back to the n-grams that were counted."""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import OneToOneFeatureMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion, Pipeline

from nli_helpers.explanations.evidence import Block, Evidence, row_sums, together
from nli_helpers.features import EncoderVectors, Ngrams, SpeechVectors
from nli_helpers.preprocessors import DiscountTopics, MergeNested


class Untraceable(Exception):
    """A step mixes its columns, or is one that we do not know."""


def steps_of(model: Any) -> list[Any]:
    """The steps of nested pipelines in one list. A search stands for the model that it chose."""
    if isinstance(model, Pipeline):
        return [inner for _, step in model.steps for inner in steps_of(step)]
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    return [] if model is None or isinstance(model, str) else [model]


def trace(steps: list[Any], contributions: csr_matrix) -> Evidence:
    """Contributions of the columns that `steps` put out, as those of n-grams."""
    if not steps:
        raise Untraceable
    *earlier, step = steps
    if earlier and isinstance(step, SelectorMixin):
        return trace(earlier, _widened(contributions, step.get_support()))
    if earlier and isinstance(step, OneToOneFeatureMixin):
        return trace(earlier, contributions)
    if earlier:  # it may have changed the text, and then its places are not the reader's
        raise Untraceable
    if isinstance(step, Ngrams):
        return Evidence([Block(step, contributions)])
    if isinstance(step, SpeechVectors):
        return Evidence(placeless={"speech": row_sums(contributions)})
    if isinstance(step, EncoderVectors):
        return Evidence(placeless={"encoder": row_sums(contributions)})
    if isinstance(step, MergeNested):
        return trace([step.features_], _widened(contributions, step.support_))
    if isinstance(step, DiscountTopics):
        return trace(steps_of(step.features_), contributions)
    if isinstance(step, FeatureUnion):
        branches = _branches(step)
        edges = np.cumsum([0, *map(_width, branches)])
        return together(
            trace(branch, contributions[:, start:stop])
            for branch, start, stop in zip(branches, edges, edges[1:], strict=False)
        )
    raise Untraceable


def _widened(matrix: csr_matrix, kept: np.ndarray) -> csr_matrix:
    columns = np.flatnonzero(kept)[matrix.indices]
    return csr_matrix((matrix.data, columns, matrix.indptr), (matrix.shape[0], len(kept)))


def _branches(union: FeatureUnion) -> list[list[Any]]:
    return [steps for _, branch in union.transformer_list if (steps := steps_of(branch))]


def _width(steps: list[Any]) -> int:
    match steps[-1]:
        case SelectorMixin() as selector:
            return int(np.count_nonzero(selector.get_support()))
        case OneToOneFeatureMixin() if len(steps) > 1:
            return _width(steps[:-1])
        case Ngrams(vocabulary_=vocabulary):
            return len(vocabulary)
        case SpeechVectors(width_=width):
            return width
        case MergeNested(support_=kept):
            return int(np.count_nonzero(kept))
        case DiscountTopics(weights_=weights):
            return len(weights)
        case FeatureUnion() as union:
            return sum(map(_width, _branches(union)))
    raise Untraceable
