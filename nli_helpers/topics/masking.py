"""Copies of a corpus with something hidden. No mask reads a label or moves a row."""

import re
from collections.abc import Callable, Collection

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import CountVectorizer

from nli_helpers.corpus import Corpus
from nli_helpers.explanations.cells import TOPIC_BINDING
from nli_helpers.features.style import is_grammar
from nli_helpers.preprocessors import prompt_binding
from nli_helpers.topics.places import place_words

# A word, and apart from it any English contraction, which is grammar and stays.
_WORD = re.compile(r"([^\W\d_]+?)(?:n['’]t|['’](?:s|m|d|re|ve|ll))?(?![^\W\d_])")
_SENTENCE_START = re.compile(r"(?:\A|[.!?:\n])\W*")
_CAPITALISES_NOUNS = ("de", "lb")


def mask_content(corpus: Corpus) -> Corpus:
    """Every word but the function words becomes x, or X if it starts with a capital."""
    return _masked(corpus, lambda word, opens_sentence: True)


def mask_names(corpus: Corpus) -> Corpus:
    """Hide the names of countries, cities and languages, and words capitalised in mid-sentence.

    In a language that capitalises all nouns, only the first rule applies.
    """
    known, by_case = place_words(corpus.language), corpus.language not in _CAPITALISES_NOUNS

    def is_name(word: str, opens_sentence: bool) -> bool:
        listed = word.lower() in known and not word.islower()
        return listed or (by_case and word.istitle() and not opens_sentence)

    return _masked(corpus, is_name)


def mask_topics(corpus: Corpus, words: Collection[str]) -> Corpus:
    """Hide these lower-case words, however they are capitalised."""
    hidden = set(words)
    return _masked(corpus, lambda word, opens_sentence: word.lower() in hidden)


def truncate(corpus: Corpus, words: int) -> Corpus:
    """Each text up to the end of its first `words` words."""
    opening = re.compile(rf"\s*(?:\S+\s*){{0,{words}}}")
    texts = [opening.findall(text)[0].rstrip() for text in corpus.table["text"]]
    return corpus.with_columns(text=texts)


def topic_words(corpus: Corpus) -> list[str]:
    """The content words that are bound to a prompt, by the inspector's rule.

    It reads every text and prompt, so it serves a diagnosis, and never a system's score.
    """
    present, words = content_words(corpus)
    return words[prompt_binding(present, corpus.table["prompt"]) >= TOPIC_BINDING].tolist()


def content_words(corpus: Corpus) -> tuple[csr_matrix, np.ndarray]:
    """Which text has which content word, and the words in lower case."""

    def read(text: str) -> list[str]:
        words = (word.lower() for word in _WORD.findall(text))
        return ["", *(word for word in words if not is_grammar(word, corpus.language))]

    # Every text counts "", because scikit-learn refuses an empty vocabulary.
    counter = CountVectorizer(analyzer=read, binary=True, dtype=np.float32)
    present, words = counter.fit_transform(corpus.table["text"]), counter.get_feature_names_out()
    return csr_matrix(present[:, words != ""]), words[words != ""]


def _masked(corpus: Corpus, hides: Callable[[str, bool], bool]) -> Corpus:
    def mask(text: str) -> str:
        starts = {gap.end() for gap in _SENTENCE_START.finditer(text)}

        def replace(word: re.Match[str]) -> str:
            stem = word[1]
            if not is_grammar(stem, corpus.language) and hides(stem, word.start() in starts):
                return ("X" if stem[0].isupper() else "x") + word[0][len(stem) :]
            return word[0]

        return _WORD.sub(replace, text)

    return corpus.with_columns(text=[mask(text) for text in corpus.table["text"]])
