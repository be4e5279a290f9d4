"""Texts that know where they come from.

An `Essay` is a `str`, so every scikit-learn estimator accepts it. Ours also read its writer, to
keep inner folds apart, and its place in its `Collection`, to count each corpus only once.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nli_helpers.cache import digest
from nli_helpers.errors import NLIError


@dataclass(frozen=True, eq=False, repr=False)
class Collection:
    """All the texts of a corpus and what a system may know about them. It holds no labels."""

    texts: Sequence[str]
    language: str = "en"
    tagger: str | None = None
    writers: Sequence[str] | None = None
    prompts: Sequence[str] | None = None
    speech: np.ndarray | None = None

    def essays(self) -> np.ndarray:
        return np.fromiter((Essay(self, row) for row in range(len(self.texts))), dtype=object)

    @cached_property
    def wordings(self) -> list[bytes]:
        return [_wording(text) for text in self.texts]

    @cached_property
    def text_digest(self) -> str:
        """Names all that features depend on."""
        content = hashlib.sha256()
        for text in self.texts:
            content.update(text.encode(errors="surrogatepass") + b"\xff")
        return digest(content.digest(), self.language, self.tagger)

    @cached_property
    def digest(self) -> str:
        """Names all that a fit depends on, labels aside."""
        speech = None if self.speech is None else hashlib.sha256(self.speech.tobytes()).digest()
        return digest(self.text_digest, list(self.writers or ()), list(self.prompts or ()), speech)


class Essay(str):
    """One text of a `Collection`."""

    collection: Collection
    row: int

    def __new__(cls, collection: Collection, row: int) -> "Essay":
        essay = super().__new__(cls, collection.texts[row])
        essay.collection, essay.row = collection, row
        return essay

    def __reduce__(self) -> tuple[Any, ...]:
        return Essay, (self.collection, self.row)


def as_texts(texts: Iterable[str]) -> np.ndarray:
    """Texts as an array that can be indexed by rows. Essays stay essays."""
    if isinstance(texts, str) or getattr(texts, "ndim", 1) != 1:
        raise NLIError("Expected a list of texts, one string for each essay.")
    array = np.fromiter(texts, dtype=object)
    for row, text in enumerate(array):
        if not isinstance(text, str):
            raise NLIError(f"Text {row} is {type(text).__name__}, not a string.")
    return array


def locate(texts: Iterable[str]) -> tuple[Collection, np.ndarray] | None:
    """The one collection that all the texts come from and their rows in it, if there is one."""
    texts = list(texts)
    essays = [text for text in texts if isinstance(text, Essay)]
    if len(essays) < len(texts) or len({id(essay.collection) for essay in essays}) != 1:
        return None
    return essays[0].collection, np.array([essay.row for essay in essays])


def writer_of(text: str) -> str:
    """The text's writer, or "" where none is known."""
    if isinstance(text, Essay) and text.collection.writers is not None:
        return text.collection.writers[text.row]
    return ""


def prompt_of(text: str) -> str:
    """The text's prompt, or "" where none is known."""
    if isinstance(text, Essay) and text.collection.prompts is not None:
        return text.collection.prompts[text.row]
    return ""


def independent_groups(texts: Iterable[str]) -> np.ndarray:
    """Number the texts so that those linked by a writer or by identical wording share a number."""
    from scipy.sparse import coo_array, csgraph

    first_row: dict[tuple[str, str | bytes], int] = {}
    links = []
    for row, text in enumerate(texts):
        words = text.collection.wordings[text.row] if isinstance(text, Essay) else _wording(text)
        wording = first_row.setdefault(("text", words), row)
        writer = writer_of(text)
        links.append((wording, first_row.setdefault(("writer", writer), row) if writer else row))
    rows, count = np.arange(len(links)).repeat(2), len(links)
    graph = coo_array((np.ones(2 * count), (rows, np.ravel(links))), shape=(count, count))
    return csgraph.connected_components(graph, directed=False)[1]


def _wording(text: str) -> bytes:
    """The same for texts that differ only in spacing or letter case."""
    return hashlib.sha256("".join(text.casefold().split()).encode(errors="surrogatepass")).digest()
