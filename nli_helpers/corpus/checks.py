"""What a corpus holds, and what to know about it before trusting a score."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from typing import Any

import pandas as pd

from nli_helpers.corpus.build import some
from nli_helpers.corpus.confounds import length_predictability, prompt_predictability
from nli_helpers.corpus.corpus import MIN_WRITERS, Corpus
from nli_helpers.corpus.languages import language_code
from nli_helpers.errors import NLIError

SHORT_TEXT = 20  # words

_PLACEHOLDER = re.compile(
    r"\W+|x|#?n/?a|nan|none|null|others?|unknown|missing|not .+|unspecified", re.IGNORECASE
)
_SEVERAL = re.compile(r"\w *[/,;&+] *\w| (and|or) ")


def summary(corpus: Corpus) -> dict[str, Any]:
    """The counts of texts, writers and words, and the texts of each L1 and prompt."""
    table = corpus.table
    return {
        "texts": len(table),
        "writers": table["writer"].nunique(),
        "words": int(corpus.words.sum()),
        "l1s": _sizes(table["l1"]),
        "prompts": _sizes(table["prompt"]),
    }


def audit(corpus: Corpus) -> pd.DataFrame:
    """A `check` and its `finding` in each row."""
    table = corpus.table
    findings = {
        "how it was read": " ".join(corpus.notes) or "Nothing was renamed or left out.",
        "empty texts": _texts(table["id"][table["text"] == ""], "Experiments leave them out."),
        "short texts": _short(corpus),
        "duplicate texts": _duplicates(table),
        "missing L1s": _texts(table["id"][table["l1"] == ""], "Experiments leave them out."),
        "suspect labels": " ".join(_suspect_labels(corpus)) or "None.",
        "L1s with few writers": _small_l1s(corpus),
        "texts per writer": _texts_per_writer(table),
        "missing prompts": _texts(table["id"][table["prompt"] == ""], "A blank is not a prompt."),
        "L1 from prompt alone": prompt_predictability(corpus).verdict,
        "L1 from length alone": length_predictability(corpus).verdict,
    }
    return pd.DataFrame(findings.items(), columns=["check", "finding"])


def _sizes(labels: pd.Series) -> dict[str, int]:
    sizes = labels[labels != ""].value_counts().to_dict()
    return dict(sorted(sizes.items(), key=lambda size: (-size[1], size[0])))


def _texts(ids: pd.Series, meaning: str) -> str:
    return f"{len(ids):,} (id {some(ids, 3)}). {meaning}" if len(ids) else "None."


def _short(corpus: Corpus) -> str:
    short = corpus.words.between(1, SHORT_TEXT - 1)
    return _texts(corpus.table["id"][short], f"Under {SHORT_TEXT} words say little about an L1.")


def _duplicates(table: pd.DataFrame) -> str:
    written = table[table["text"] != ""]
    meaning = "Each repeats an earlier text, and stays on its side of every split."
    if torn := (written[written["l1"] != ""].groupby("text")["l1"].nunique() > 1).sum():
        meaning += f" Texts that occur under two L1s: {torn:,}."
    return _texts(written["id"][written["text"].duplicated()], meaning)


def _suspect_labels(corpus: Corpus) -> Iterator[str]:
    sizes = _sizes(corpus.table["l1"])
    for l1, size in sizes.items():
        larger = [other for other in sizes if sizes[other] > size][:50]
        if _PLACEHOLDER.fullmatch(l1):
            yield f"{l1!r} ({size:,}) names no language."
        elif _SEVERAL.search(l1):
            yield f"{l1!r} ({size:,}) names more than one language."
        elif (code := _code(l1)) == corpus.language:
            yield f"{l1!r} ({size:,}) is the language of the texts themselves."
        elif same := [other for other in larger if code and _code(other) == code]:
            yield f"{l1!r} ({size:,}) is the same language as {same[0]!r}."
        elif not code and (close := get_close_matches(l1, larger, n=1, cutoff=0.8)):
            yield f"{l1!r} ({size:,}) may be a misspelling of {close[0]!r}."
    labelled = corpus.table[corpus.table["l1"] != ""]
    l1s = labelled.groupby("writer")["l1"].nunique()
    if (l1s > 1).any():
        yield f"Writers with more than one L1: {some(l1s.index[l1s > 1])}."


@cache
def _code(label: str) -> str | None:
    try:
        return language_code(label)
    except NLIError:
        return None


def _small_l1s(corpus: Corpus) -> str:
    labelled = corpus.table[corpus.table["l1"] != ""]
    writers = labelled.groupby("l1")["writer"].nunique()
    small = [f"{l1} ({count})" for l1, count in writers[writers < MIN_WRITERS].items()]
    if not small:
        return "None."
    fate = "Experiments leave them out" if corpus.min_texts is None else "min_texts keeps them in"
    return f"Fewer than {MIN_WRITERS} writers: {some(small, 20)}. {fate}."


def _texts_per_writer(table: pd.DataFrame) -> str:
    texts = table["writer"].value_counts()
    if (texts == 1).all():
        return (
            "One: each text counts as its own writer. "
            "If anyone wrote several and the corpus does not say so, scores will be too high."
        )
    return (
        f"From {texts.min():,} to {texts.max():,}, with a median of {texts.median():g}. "
        "A writer's texts stay on one side of every split."
    )
