"""Files to a `Corpus`."""

from nli_helpers.corpus.corpus import Corpus
from nli_helpers.corpus.load import load_corpus
from nli_helpers.corpus.text import clean_text

__all__ = ["Corpus", "clean_text", "load_corpus"]
