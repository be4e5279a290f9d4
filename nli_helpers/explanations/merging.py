"""Overlapping n-grams, such as "becau", "ecaus" and "because", as one feature that can be read."""

from collections import Counter
from dataclasses import dataclass
from os.path import commonprefix

import numpy as np

from nli_helpers.explanations.concordance import Concordance, Gram
from nli_helpers.features import UNITS

_MOSTLY = 0.7
_OFTEN = 0.3
_DISTINCTIVE = 5  # letters: "the" is part of many phrases that mean something else
_COMPLETED = 30  # features: each costs searches of the whole corpus
_SAMPLED = 50  # occurrences, to see which words an n-gram stands for


@dataclass
class Merged:
    """`gram` stands for all the `parts`."""

    gram: Gram
    contribution: float
    parts: list[Gram]


def merge(
    contributions: dict[Gram, float], texts: Concordance, corpus: Concordance
) -> list[Merged]:
    """Join the n-grams that mostly occur at the same places of the texts. Nothing is lost."""
    phrases: dict[Gram, Merged] = {}
    for gram, value in contributions.items():
        phrase = _as_phrase(gram, texts)
        feature = phrases.setdefault(phrase, Merged(phrase, 0, []))
        feature.contribution += value
        feature.parts.append(gram)
    features = _joined(list(phrases.values()), texts)
    for feature in sorted(features, key=_strength)[-_COMPLETED:]:
        feature.gram = _completed(feature, corpus)
    return _joined(features, texts)  # two ends of one phrase meet only now


def _joined(features: list[Merged], texts: Concordance) -> list[Merged]:
    """From the strongest down, each feature joins one that it mostly overlaps, or heads its own."""
    heads: list[Merged] = []
    # Column h counts the tokens so far that head h touches: a subtraction tests any range.
    touched = np.zeros((len(texts.words) + 1, len(features)), np.int32, order="F")
    needed = np.zeros(len(features))
    for feature in sorted(features, key=_strength, reverse=True):
        first, stop = texts.tokens(feature.gram).T
        step, known = 1 + len(first) // _SAMPLED, slice(len(heads))
        overlaps = touched[stop[::step], known] > touched[first[::step], known]
        share = overlaps.sum(axis=0) / max(len(overlaps), 1)
        fits = np.flatnonzero((share >= _MOSTLY) & (share * len(first) >= needed[known]))
        if len(fits):
            heads[fits[0]].contribution += feature.contribution
            heads[fits[0]].parts += feature.parts
            continue
        covered = np.zeros(len(texts.words), bool)
        for ahead in range((stop - first).max(initial=0)):
            covered[np.minimum(first + ahead, stop - 1)] = True
        covered.cumsum(out=touched[1:, len(heads)])
        needed[len(heads)] = 0 if _is_distinctive(feature.gram) else _OFTEN * len(first)
        heads.append(feature)
    return sorted(heads, key=lambda feature: -feature.contribution)


def _completed(feature: Merged, corpus: Concordance) -> Gram:
    """The longest phrase among the parts that the feature is mostly part of: "according to me"."""
    own = " ".join(["", *feature.gram.symbols, ""])
    longer = [
        gram
        for gram in feature.parts
        if gram.unit == "word"
        and own in " ".join(["", *gram.symbols, ""])
        and all(map(str.isalpha, set(gram.symbols) - set(feature.gram.symbols)))
        and gram != feature.gram
    ]
    if feature.gram.unit != "word" or not longer:
        return feature.gram
    least = _MOSTLY * corpus.counts(feature.gram).sum()
    longer.sort(key=lambda gram: -len(gram.symbols))
    return next((g for g in longer if corpus.counts(g).sum() >= max(least, 3)), feature.gram)


def _as_phrase(gram: Gram, texts: Concordance) -> Gram:
    """The whole words that the n-gram is mostly found in, or their stem, or the n-gram itself."""
    if gram.unit in ("word", "pos"):
        return gram
    found = texts.tokens(gram)
    found = found[:: 1 + len(found) // _SAMPLED].tolist()
    usual: list[tuple[str, ...]] = []
    left = _MOSTLY * len(found)
    for words, times in Counter(tuple(texts.words[a:b]) for a, b in found).most_common():
        usual += [words] * (left > 0)
        left -= times
    if len(usual) == 1:
        return Gram("word", usual[0])
    stem = " " + commonprefix([" ".join(words) for words in usual])
    if UNITS[gram.unit].characters and "".join(gram.symbols) in stem:
        return Gram("char_wb" if stem.count(" ") == 1 else "char", tuple(stem))
    return gram


def _strength(feature: Merged) -> float:
    return abs(feature.contribution)


def _is_distinctive(gram: Gram) -> bool:
    spelt = gram.unit == "word" or UNITS[gram.unit].characters
    return spelt and sum(map(str.isalpha, "".join(gram.symbols))) >= _DISTINCTIVE
