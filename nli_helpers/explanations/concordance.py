"""Where an n-gram occurs in a corpus, whichever model counted it."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nli_helpers.essays import Collection
from nli_helpers.explanations.texts import tokens_under
from nli_helpers.features import UNITS, Ngrams
from nli_helpers.features.streams import Stream
from nli_helpers.features.units import stream_of, symbol_spans
from nli_helpers.features.vocabulary import Vocabulary

_CONTEXT = 32  # characters on each side


class Gram(NamedTuple):
    unit: str
    symbols: tuple[str, ...]
    tagger: str | None = None

    def __str__(self) -> str:
        return readable(("" if UNITS[self.unit].characters else " ").join(self.symbols), self.unit)


class Line(NamedTuple):
    """A feature where it stands in an essay."""

    before: str
    match: str
    after: str

    def __str__(self) -> str:
        return f"{self.before}[{self.match}]{self.after}"


def readable(name: str, unit: str) -> str:
    """An n-gram with the white space among its characters made visible."""
    characters = unit in UNITS and UNITS[unit].characters
    return name.replace(" ", "␣").replace("\n", "↵") if characters else name


def grams_of(ngrams: Ngrams, columns: np.ndarray) -> list[Gram]:
    alphabet, tagger = ngrams.vocabulary_.alphabet, ngrams.tagger_ if ngrams.unit == "pos" else None
    return [
        Gram(ngrams.unit, tuple(alphabet[number] for number in row if number), tagger)
        for row in ngrams.vocabulary_.grams[columns].tolist()
    ]


def columns_of(ngrams: Ngrams, grams: list[Gram]) -> np.ndarray:
    """The counter's column for each n-gram, or -1."""
    numbers, longest = {"": 0}, ngrams.vocabulary_.grams.shape[1]
    spelt = np.zeros((len(grams), longest), np.int32)
    for row, (unit, symbols, _) in enumerate(grams):
        if unit == ngrams.unit and len(symbols) <= longest:
            spelt[row, : len(symbols)] = [numbers.setdefault(s, len(numbers)) for s in symbols]
    return ngrams.vocabulary_.find(Vocabulary(spelt, list(numbers)))


class Concordance:
    """Searches some sorted rows of a collection. Their tokens are numbered from first to last."""

    def __init__(self, collection: Collection, rows: np.ndarray) -> None:
        self.collection, self.rows = collection, rows
        self._streams: dict[tuple[str, str | None], tuple[Stream, dict[str, int]]] = {}
        self._found: dict[Gram, np.ndarray] = {}
        self._spans: dict[str, np.ndarray] = {}

    def counts(self, gram: Gram) -> np.ndarray:
        """How often each text has the n-gram."""
        return np.diff(np.searchsorted(self._find(gram), self._stream(gram)[0].bounds))

    def lengths(self) -> np.ndarray:
        """Each text's number of tokens."""
        return np.diff(self._stream(Gram("word", ()))[0].bounds) - 1

    def tokens(self, gram: Gram) -> np.ndarray:
        """A row for each occurrence: the first token that it touches, and one past the last."""
        return np.column_stack(tokens_under(self._token_spans, self._places(gram)))

    @cached_property
    def words(self) -> list[str]:
        stream = self._stream(Gram("word", ()))[0]
        return [stream.alphabet[number] for number in stream.symbols.tolist() if number]

    def lines(self, gram: Gram, among: np.ndarray, how_many: int = 3) -> list[Line]:
        """The n-gram in context, once from each of the first rows `among` ours that have it."""
        starts, bounds = self._find(gram), self._stream(gram)[0].bounds
        firsts, places = np.searchsorted(starts, bounds), np.searchsorted(self.rows, among)
        lines = []
        for place in places[np.diff(firsts)[places] > 0][:how_many]:
            text, at = (
                self.collection.texts[self.rows[place]],
                starts[firsts[place]] - bounds[place],
            )
            spans = symbol_spans(text, gram.unit, self.collection.language)
            start, stop = spans[at, 0], spans[at + len(gram.symbols) - 1, 1]
            parts = text[:start][-_CONTEXT:], text[start:stop], text[stop:][:_CONTEXT]
            lines.append(Line(*(part.replace("\n", " ") for part in parts)))
        return lines

    def _find(self, gram: Gram) -> np.ndarray:
        """Where the n-gram starts in its stream."""
        if gram not in self._found:
            stream, numbers = self._stream(gram)
            first, *rest = (numbers.get(symbol, -1) for symbol in gram.symbols)
            starts = np.flatnonzero(stream.symbols == first)
            for ahead, number in enumerate(rest, 1):  # every text ends in a break, a mismatch
                starts = starts[stream.symbols[starts + ahead] == number]
            self._found[gram] = starts
        return self._found[gram]

    def _places(self, gram: Gram) -> np.ndarray:
        starts, spans = self._find(gram), self._symbol_spans(gram)
        return np.column_stack([spans[starts, 0], spans[starts + len(gram.symbols) - 1, 1]])

    def _stream(self, gram: Gram) -> tuple[Stream, dict[str, int]]:
        if (key := (gram.unit, gram.tagger)) not in self._streams:
            collection = self.collection
            if gram.unit == "pos" and gram.tagger != collection.tagger:
                collection = replace(collection, tagger=gram.tagger)
            whole = stream_of(collection, gram.unit)
            texts = [whole.symbols[whole.bounds[row] : whole.bounds[row + 1]] for row in self.rows]
            stream = Stream(np.concatenate(texts), np.cumsum([0, *map(len, texts)]), whole.alphabet)
            self._streams[key] = stream, {symbol: n for n, symbol in enumerate(whole.alphabet)}
        return self._streams[key]

    def _symbol_spans(self, gram: Gram) -> np.ndarray:
        """Where each symbol of the stream stands, were the texts laid end to end."""
        if gram.unit not in self._spans:
            stream = self._stream(gram)[0]
            spans = np.zeros((len(stream.symbols), 2), int)
            for row, start, offset in zip(self.rows, stream.bounds, self._offsets, strict=False):
                own = symbol_spans(self.collection.texts[row], gram.unit, self.collection.language)
                spans[start : start + len(own)] = own + offset
            self._spans[gram.unit] = spans
        return self._spans[gram.unit]

    @cached_property
    def _token_spans(self) -> np.ndarray:
        words = Gram("word", ())
        return self._symbol_spans(words)[self._stream(words)[0].symbols > 0]

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.cumsum([0, *(len(self.collection.texts[row]) + 1 for row in self.rows)])
