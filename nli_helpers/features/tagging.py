"""Part-of-speech tags: TextBlob's English lexicon by default, or any spaCy pipeline."""

import hashlib
import threading
from functools import cache
from typing import Any

from nli_helpers.cache import digest, versions
from nli_helpers.errors import NLIError
from nli_helpers.features import streams
from nli_helpers.features.streams import Stream

_lexicon_lock = threading.Lock()  # TextBlob fills its lexicon on first use, unguarded


def lexicon_tag(word: str) -> str:
    """The English word's usual Penn Treebank tag, whatever its context."""
    from textblob.en import parser

    with _lexicon_lock:
        return parser.find_tags([word])[0][1]


def spacy_tags(tokens: Stream, tagger: str, language: str) -> Stream:
    """A tag for each token from a spaCy pipeline, which is given our tokens."""
    pipeline = _load(tagger)
    if pipeline.lang not in (language, "xx"):
        raise NLIError(f"The tagger {tagger} is for {pipeline.lang!r}, not for {language!r}.")
    from spacy.tokens import Doc

    rows = range(len(tokens.bounds) - 1)
    texts = (Doc(pipeline.vocab, words=[word for word in tokens.text(row) if word]) for row in rows)
    tags = [[token.tag_ or token.pos_ for token in text] for text in pipeline.pipe(texts)]
    if not all(map(all, tags)):
        raise NLIError(f"The spaCy pipeline {tagger} gives no part-of-speech tags.")
    return streams.of_lists(tags)


def tagger_version(tagger: str | None) -> str:
    """Changes when the pipeline does, also one in a folder that was trained again."""
    return "" if tagger is None else digest(_weights_digest(tagger), versions(("spacy",)))


@cache
def _weights_digest(tagger: str) -> str:
    return hashlib.sha256(_load(tagger).to_bytes(exclude=["vocab", "tokenizer"])).hexdigest()


@cache
def _load(tagger: str) -> Any:
    try:
        import spacy

        return spacy.load(tagger, exclude=["parser", "ner", "lemmatizer"])
    except (ImportError, OSError) as error:
        raise NLIError(
            f"Cannot load the tagger {tagger!r} ({error}). It needs spaCy (the extra `spacy`) and "
            f"the pipeline: python -m spacy download {tagger}"
        ) from error
