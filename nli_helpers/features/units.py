"""The kinds of symbol that n-grams are made of, and where each symbol stands in its text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from nli_helpers import cache
from nli_helpers.errors import NLIError, unknown
from nli_helpers.essays import Collection
from nli_helpers.features import lexicon, streams, tagging
from nli_helpers.features.memo import memoised
from nli_helpers.features.spelling import spelling_error
from nli_helpers.features.streams import BREAK, Stream
from nli_helpers.features.tokens import split_chunk, token_spans, tokenise

_WORTH_STORING = 100  # texts
_TERM = re.compile(r"\w\w+")


@dataclass(frozen=True)
class Unit:
    """A kind of symbol. Most are made from one token at a time, by `of_token`."""

    description: str
    of_token: Callable[[str, str], Sequence[str]] | None = None  # takes a token and its language
    characters: bool = False
    english_only: bool = False


UNITS = {
    "char": Unit("characters of the tokenised text", lambda t, _: (*t, " "), characters=True),
    "char_wb": Unit("characters within words", lambda t, _: (" ", *t, " ", BREAK), characters=True),
    "char_raw": Unit("characters of the text as written", characters=True),
    "word": Unit("words"),
    "term": Unit("words as CountVectorizer finds them", lambda t, _: _TERM.findall(t.lower())),
    "lemma": Unit("lemmas", lambda token, language: (lexicon.lemma(token, language),)),
    "pos": Unit("part-of-speech tags"),
    "phoneme": Unit("phonemes", lambda t, _: lexicon.phonemes(t), english_only=True),
    "function_word": Unit(
        "function words", lambda t, _: lexicon.function_word(t), english_only=True
    ),
    "spelling": Unit("spelling errors", lambda t, _: spelling_error(t), english_only=True),
}


def why_unavailable(unit: str, language: str, tagger: str | None) -> str | None:
    """A sentence that says why texts in `language` cannot have this unit, or None if they can."""
    if unit not in UNITS:
        raise unknown("unit", unit, UNITS)
    if UNITS[unit].english_only and language != "en":
        return f"{UNITS[unit].description.capitalize()} exist only for English, not {language!r}."
    if unit == "pos" and language != "en" and tagger is None:
        return f"Part-of-speech tags for {language!r} need a spaCy pipeline, named as `tagger`."
    if unit == "lemma" and not lexicon.has_lemmas(language):
        return f"There is no lemmatiser for {language!r}."
    return None


def stream_of(collection: Collection, unit: str) -> Stream:
    """All the collection's texts in one unit."""
    if reason := why_unavailable(unit, collection.language, collection.tagger):
        raise NLIError(reason)
    build = partial(_build, collection, unit)

    def stored() -> Stream:
        key = cache.digest(collection.text_digest, unit, tagging.tagger_version(collection.tagger))
        return Stream.from_arrays(cache.remember(key, lambda: build().to_arrays()))

    # Characters are rebuilt faster than they are read.
    store = len(collection.texts) >= _WORTH_STORING and not UNITS[unit].characters
    return memoised((collection.text_digest, unit), stored if store else build)


def symbol_spans(text: str, unit: str, language: str) -> np.ndarray:
    """Where each symbol of the text's stream starts and stops in the text."""
    if unit == "char_raw":
        return np.arange(len(text))[:, None] + [0, 1]
    tokens, of_token = tokenise(text), UNITS[unit].of_token
    spans = []
    for token, (start, stop) in zip(tokens, token_spans(text, tokens), strict=True):
        parts = of_token(token, language) if of_token else (token,)
        if UNITS[unit].characters:
            for part in parts:
                width = int(part not in (" ", BREAK))  # the spaces that we add take no room
                spans.append((start, start + width))
                start += width
        else:
            spans += [(start, stop)] * len(parts)
    return np.array(spans, dtype=int).reshape(-1, 2)


def _build(collection: Collection, unit: str) -> Stream:
    if unit == "char_raw":
        return streams.of_characters(collection.texts)
    if unit == "word":
        return streams.of_words(collection.texts).expand(split_chunk)
    tokens = stream_of(collection, "word")
    if of_token := UNITS[unit].of_token:
        stream = tokens.expand(lambda token: of_token(token, collection.language))
        if unit == "char":  # spaces go between tokens, so the last token has none
            stream.symbols[stream.bounds[1:][np.diff(stream.bounds) > 1] - 2] = 0
        return stream
    if collection.tagger is not None:
        return tagging.spacy_tags(tokens, collection.tagger, collection.language)
    return tokens.expand(lambda token: (tagging.lexicon_tag(token),))
