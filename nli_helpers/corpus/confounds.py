"""How well something other than the language predicts the L1."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nli_helpers.corpus.corpus import Corpus
from nli_helpers.errors import NLIError

FOLDS = 5
LENGTH_BINS = 10
# A clue is a confound once it removes this share of the majority baseline's errors.
CONFOUNDED_FROM = 0.2


@dataclass(frozen=True)
class Predictability:
    """The accuracy of one clue alone, cross-validated by writer. NaN where it cannot be told."""

    clue: str
    accuracy: float
    majority: float  # the accuracy of always naming the largest L1
    blank_accuracy: float | None = None  # of knowing only whether a text has a prompt

    @property
    def confounded(self) -> bool:
        """Whether a system could score well from this clue, knowing nothing of the language."""
        best = max(self.accuracy, self.blank_accuracy or 0)
        return bool(best - self.majority >= CONFOUNDED_FROM * (1 - self.majority))

    @property
    def verdict(self) -> str:
        """The finding, in a sentence or three."""
        if np.isnan(self.accuracy):
            return (
                f"Cannot tell: that takes two L1s, {FOLDS} writers and a {self.clue} that varies."
            )
        finding = (
            f"The {self.clue} alone predicts the L1 of {self.accuracy:.1%} of the texts, "
            f"against {self.majority:.1%} for always naming the largest L1."
        )
        if self.blank_accuracy is not None:
            finding += f" Just knowing whether a text has a prompt gives {self.blank_accuracy:.1%}."
        if self.confounded:
            return f"{finding} The two are confounded: a good score need not come from language."
        return f"{finding} That is too little to call a confound."


def prompt_predictability(corpus: Corpus) -> Predictability:
    """How well the prompt predicts the L1. Having none is a clue too, so a blank counts as one."""
    table = _for_experiments(corpus).table
    given = table["prompt"] != ""
    blank = _accuracy(given, table) if given.nunique() == 2 else None
    return Predictability("prompt", _accuracy(table["prompt"], table), _majority(table), blank)


def length_predictability(corpus: Corpus) -> Predictability:
    """How well the number of words predicts the L1, in bins of equally many texts."""
    corpus = _for_experiments(corpus)
    bins = np.ceil(corpus.words.rank(pct=True) * LENGTH_BINS)
    return Predictability("length", _accuracy(bins, corpus.table), _majority(corpus.table))


def _for_experiments(corpus: Corpus) -> Corpus:
    try:
        return corpus.for_experiments()
    except NLIError:
        return corpus.subset(corpus.table["l1"] != "")


def _majority(table: pd.DataFrame) -> float:
    return float(table["l1"].value_counts(normalize=True).max())


def _accuracy(clue: pd.Series, table: pd.DataFrame) -> float:
    """Each text gets the commonest L1 among the other folds' texts with the same clue."""
    writers, names = pd.factorize(table["writer"], sort=True)
    if len(names) < FOLDS or table["l1"].nunique() < 2 or clue.nunique() < 2:
        return float("nan")
    folds = np.random.default_rng(0).permutation(len(names))[writers] % FOLDS
    texts = pd.DataFrame({"clue": pd.factorize(clue)[0], "l1": table["l1"].to_numpy()})
    right = 0
    for fold in range(FOLDS):
        train, test = texts[folds != fold], texts[folds == fold]
        commonest = train.value_counts().reset_index().drop_duplicates("clue").set_index("clue")
        guesses = commonest["l1"].reindex(test["clue"], fill_value=train["l1"].mode()[0])
        right += int((guesses.to_numpy() == test["l1"].to_numpy()).sum())
    return right / len(texts)
