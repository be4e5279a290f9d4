"""What sets one prompt apart from another, and whether that goes with a result."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfTransformer

from nli_helpers.corpus import Corpus
from nli_helpers.topics.masking import content_words

FEWEST_PROMPTS = 6  # with five, even a perfect ranking is not significant
_SCALES = (("low", "medium", "high"), ("a1", "a2", "b1", "b2", "c1", "c2"))


def topicality(corpus: Corpus) -> pd.Series:
    """For each prompt: how much more alike two of its texts are than one of its and one other.

    Likeness is the cosine of the content words' binary tf-idf. As a mean over pairs, it does not
    grow with the prompt's size. It is NaN where there is no such pair.
    """
    present, words = content_words(corpus)
    found = pd.Series(np.nan, corpus.prompts, name="topicality")
    if not len(words):
        return found
    vectors = TfidfTransformer().fit_transform(present.astype(float))
    everything = np.ravel(vectors.sum(axis=0))
    for prompt in corpus.prompts:
        own = vectors[(corpus.table["prompt"] == prompt).to_numpy()]
        total, n = np.ravel(own.sum(axis=0)), own.shape[0]
        if 1 < n < len(corpus):
            within = (total @ total - own.power(2).sum()) / (n * (n - 1))
            found[prompt] = within - total @ (everything - total) / (n * (len(corpus) - n))
    return found


def proficiency(corpus: Corpus) -> pd.Series:
    """Each prompt's mean proficiency, or NaN where none of its texts has one that we can rank.

    Numbers count as they are, low to high as 1 to 3, and the CEFR's A1 to C2 as 1 to 6. Of these
    scales, the one that fits most texts is used.
    """
    given = corpus.table["proficiency"].str.lower()
    readings = [pd.to_numeric(given, errors="coerce")]
    for scale in _SCALES:
        level = given.str.extract(f"^({'|'.join(scale)})", expand=False)
        readings.append(level.map({name: rank for rank, name in enumerate(scale, 1)}))
    ranks = max(readings, key=pd.Series.count).astype(float)
    return ranks.groupby(corpus.table["prompt"]).mean().reindex(corpus.prompts)


@dataclass(frozen=True)
class Correlation:
    """Spearman's rank correlation over prompts. Its 95% interval is NaN where they are too few."""

    first: str
    second: str
    prompts: int
    rho: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @property
    def verdict(self) -> str:
        return "rises" if self.low > 0 else "falls" if self.high < 0 else "cannot tell"

    def __str__(self) -> str:
        claim = f"The {self.first} {self.verdict} with {self.second}"
        if self.verdict == "cannot tell":
            claim = f"We cannot tell whether the {self.first} goes with {self.second}"
        if np.isnan(self.rho):
            return f"{claim}: that takes {FEWEST_PROMPTS} prompts, which vary in both."
        return (
            f"{claim}: rank correlation {self.rho:+.2f} over {self.prompts} prompts "
            f"(95% interval {self.low:+.2f} to {self.high:+.2f})."
        )


def correlate(table: pd.DataFrame, first: str, second: str) -> Correlation:
    """Two columns of a table by prompt, with an interval from Fisher's transformation."""
    known = table[[first, second]].dropna()
    if len(known) < FEWEST_PROMPTS or known.nunique().min() < 2:
        return Correlation(first, second, len(known))
    rho = known[first].corr(known[second], method="spearman")
    margin = 1.96 * np.sqrt((1 + rho**2 / 2) / (len(known) - 3))
    low, high = np.tanh(np.arctanh(np.clip(rho, -0.999, 0.999)) + np.array([-margin, margin]))
    return Correlation(first, second, len(known), rho, min(low, rho), max(high, rho))
