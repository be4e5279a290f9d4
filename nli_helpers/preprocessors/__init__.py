"""Counts to a weighted, selected matrix."""

from sklearn.pipeline import Pipeline

from nli_helpers.preprocessors.remedies import DiscountTopics, MergeNested, prompt_binding
from nli_helpers.preprocessors.selection import Anova, ChiSquared, MostCommon
from nli_helpers.preprocessors.weighting import Weighting

__all__ = [
    "Anova",
    "ChiSquared",
    "DiscountTopics",
    "MergeNested",
    "MostCommon",
    "Weighting",
    "common_linear",
    "prompt_binding",
    "tfidf_chi2",
]


def tfidf_chi2(k: int) -> Pipeline:
    """The traditional method: tf-idf, then the `k` best columns by χ²."""
    return Pipeline([("weight", Weighting()), ("select", ChiSquared(k))])


def common_linear(k: int) -> Pipeline:
    """The thesis's method: the `k` most common n-grams, divided by the text's largest count."""
    return Pipeline([("select", MostCommon(k)), ("weight", Weighting(idf=False, norm="max"))])
