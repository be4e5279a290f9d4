"""The tidying that every reader's rows go through on the way to a `Corpus`."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any
from unicodedata import normalize

import pandas as pd

from nli_helpers.corpus.corpus import COLUMNS, Corpus
from nli_helpers.corpus.text import clean_text, reading
from nli_helpers.errors import NLIError, unknown

SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
NO_LANGUAGE = ""  # a corpus's language until `load_corpus` settles it, where files don't say


def build(
    name: str, rows: pd.DataFrame, language: str, notes: Sequence[str] = (), **facts: Any
) -> Corpus:
    """A corpus from rows with some of `COLUMNS`, whose index says where each row came from."""
    table, tidied = tidy(rows)
    safe_name = re.sub(r"[^\w-]+", "-", name)[:60].strip("-") or "corpus"
    return Corpus(safe_name, table, language, notes=(*notes, *tidied), **facts)


def tidy(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """All of `COLUMNS`, with clean texts and one spelling a label, and notes on what changed."""
    if rows.empty:
        raise NLIError("There are no texts.")
    places = rows.index.tolist()
    cells = rows.reindex(columns=COLUMNS, fill_value="")
    table = {column: _cleaned(cells[column].tolist(), places) for column in COLUMNS}
    notes = []
    for column in ("l1", "prompt", "writer", "proficiency"):
        labels = [" ".join(label.split()) for label in table[column]]
        spelling = _commonest_spellings(labels)
        table[column] = [spelling[label] for label in labels]
        if changed := [f"{old!r} as {new!r}" for old, new in spelling.items() if old != new]:
            notes.append(f"Read the {column} {some(changed)}.")
    table["split"] = [_split(*both) for both in zip(table["split"], places, strict=True)]
    table["id"] = _ids(table["id"], places)
    if anonymous := table["writer"].count(""):
        which = f"{anonymous:,} of the texts" if anonymous < len(places) else "any text"
        notes.append(f"No writer is named for {which}, so each text counts as its own writer.")
    table["writer"] = _fill(table["writer"], table["id"])
    return pd.DataFrame(table), notes


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few names, for a message."""
    listed = list(map(str, names))
    return ", ".join(listed[:most]) + f" and {len(listed) - most:,} more" * (len(listed) > most)


def _cleaned(cells: list[str], places: list[str]) -> list[str]:
    cleaned = {"": ""}
    for cell, place in zip(cells, places, strict=True):
        if cell not in cleaned:
            with reading(place):
                cleaned[cell] = clean_text(cell)
    return [cleaned[cell] for cell in cells]


def _commonest_spellings(labels: list[str]) -> dict[str, str]:
    """Labels that differ only in case are one label. A tie goes to `Arabic`, then to `ARA`."""
    counts = Counter(labels)
    ranked = sorted(counts, key=lambda label: (-counts[label], not label.istitle(), label))
    keys = {label: normalize("NFKC", label).casefold() for label in ranked}
    best = {keys[label]: label for label in reversed(ranked)}
    return {label: best[keys[label]] for label in ranked}


def _split(name: str, place: str) -> str:
    if name and name.casefold() not in SPLITS:
        raise NLIError(f"{place}: {unknown('split', name, ('train', 'dev', 'test'))}")
    return SPLITS.get(name.casefold(), "")


def _ids(given: list[str], places: list[str]) -> list[str]:
    ids = _fill(given, [str(number) for number in range(1, len(given) + 1)])
    first: dict[str, str] = {}
    for text_id, place in zip(ids, places, strict=True):
        if text_id in first:
            raise NLIError(
                f"The id {text_id!r} is repeated, in {first[text_id]} and {place}. "
                "Each text needs its own. If that column names writers, call it writer."
            )
        first[text_id] = place
    return ids


def _fill(names: list[str], defaults: list[str]) -> list[str]:
    """Blanks take their defaults, changed where they would be taken for a given name."""
    taken, filled = set(names), []
    for name, default in zip(names, defaults, strict=True):
        while not name and default in taken:
            default += "*"
        filled.append(name or default)
        taken.add(filled[-1])
    return filled
