import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2, f_classif

from nli_helpers.essays import Collection
from nli_helpers.features import Ngrams
from nli_helpers.preprocessors import (
    Anova,
    ChiSquared,
    DiscountTopics,
    MergeNested,
    MostCommon,
    Weighting,
    common_linear,
)

counts = st.integers(0, 10_000).map(
    lambda seed: csr_matrix(np.random.default_rng(seed).poisson(0.7, (30, 12)))
)
LABELS = np.repeat(list("abc"), [15, 10, 5])


@given(counts, counts, st.booleans(), st.booleans(), st.sampled_from(["l1", "l2", None]))
def test_weighting_agrees_with_scikit_learn(train, test, binary, idf, norm):
    ours = Weighting(binary, idf, norm).fit(train).transform(test)
    theirs = TfidfTransformer(use_idf=idf, norm=norm).fit(train)
    expected = theirs.transform(test.sign() if binary else test)
    np.testing.assert_allclose(ours.toarray(), expected.toarray(), rtol=1e-5)


@given(counts)
def test_selection_scores_agree_with_scikit_learn(X):
    X = X.astype(np.float32)
    for ours, theirs in [(ChiSquared(), chi2), (Anova(), f_classif)]:
        expected = theirs(X.astype(float), LABELS)[0]
        np.testing.assert_allclose(ours.score_columns(X, LABELS), expected, atol=1e-6)


def test_the_thesis_keeps_the_most_common_and_divides_by_the_largest():
    X = np.array([[4, 0, 2, 1], [0, 9, 3, 0], [0, 0, 0, 1]])
    expected = [[0, 1], [1, 1 / 3], [0, 0]]
    np.testing.assert_allclose(common_linear(2).fit_transform(X).toarray(), expected, rtol=1e-6)


@pytest.mark.parametrize(("k", "kept"), [(2, [0, 1]), (50, [0, 1, 2])])
def test_ties_go_to_the_earlier_column_and_a_short_vocabulary_is_kept_whole(k, kept):
    assert list(MostCommon(k).fit([[1, 2, 1]]).get_support(indices=True)) == kept


def test_nested_ngrams_merge_into_the_longer_one():
    texts = ["in spite of", "in spite of", "in town", "made of"]
    merged = MergeNested(Ngrams("word", (1, 3)), k=3).fit(texts)
    assert list(merged.get_feature_names_out()) == ["in", "in spite of", "of"]
    assert merged.transform(["of in spite of"]).toarray().tolist() == [[1, 1, 2]]


def test_a_word_of_one_prompt_is_discounted_and_a_word_of_all_is_not():
    texts = ["the camp"] * 20 + ["the concert"] * 20
    essays = Collection(texts, prompts=["A"] * 20 + ["B"] * 20).essays()
    camp, _, the = DiscountTopics(Ngrams("word")).fit(essays).transform(texts[:1]).toarray()[0]
    assert camp < 0.02 and the == pytest.approx(1)
    assert DiscountTopics(Ngrams("word")).fit_transform(texts)[0].sum() == 2
