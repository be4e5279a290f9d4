"""Files to a `Corpus`."""

from nli_helpers.corpus.corpus import Corpus

__all__ = ["Corpus"]
