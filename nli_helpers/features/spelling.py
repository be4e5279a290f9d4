"""English spelling errors, in the six types that Chan et al. take from Koppel et al. (2005)."""

import os.path
import threading
from functools import cache, lru_cache
from importlib import resources
from typing import Any

from nli_helpers.features.lexicon import FUNCTION_WORDS, UNKNOWN_SOUND, phonemes

_loading = threading.Lock()


@lru_cache(maxsize=200_000)
def spelling_error(token: str) -> tuple[str, ...]:
    """The error that one edit would correct, as its type and letters, or nothing.

    The correction is the most frequent word one edit away, whatever the context. A word that
    differs only by a double letter comes first: "realy" is "really", and not "real".

    >>> spelling_error("recieve"), spelling_error("receive")
    (('inversion:ei>ie',), ())
    """
    word = token.lower()
    if len(word) < 3 or not (word.isascii() and word.isalpha()) or word in FUNCTION_WORDS:
        return ()
    from symspellpy import Verbosity

    with _loading:
        speller = _speller()
    suggestions = speller.lookup(word, Verbosity.CLOSEST)
    if not suggestions or suggestions[0].distance == 0:
        return ()
    if token[0].isupper() and phonemes(word) != (UNKNOWN_SOUND,):  # a name
        return ()
    errors = [classify(word, suggestion.term) for suggestion in suggestions]
    doublings = (error for error in errors if error.startswith(("repeated", "undoubled")))
    return (next(doublings, errors[0]),)


def classify(written: str, correct: str) -> str:
    """Name the single edit that turned `correct` into `written`."""
    at = len(os.path.commonprefix([written, correct]))
    if len(written) > len(correct):
        kind = "repeated" if written[at - 1 : at] == written[at] else "inserted"
        return f"{kind}:{written[at]}"
    if len(written) < len(correct):
        kind = "undoubled" if correct[at - 1 : at] == correct[at] else "missing"
        return f"{kind}:{correct[at]}"
    if written[at + 1 :] == correct[at + 1 :]:
        return f"replacement:{correct[at]}>{written[at]}"
    return f"inversion:{correct[at : at + 2]}>{written[at : at + 2]}"


@cache
def _speller() -> Any:
    from symspellpy import SymSpell

    speller = SymSpell(max_dictionary_edit_distance=1)
    words = resources.files("symspellpy") / "frequency_dictionary_en_82_765.txt"
    speller.load_dictionary(str(words), term_index=0, count_index=1, encoding="utf-8")
    return speller
