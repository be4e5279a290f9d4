"""Views of a text that hide its content and show its habits. They work in any language."""

import re
from collections.abc import Iterator

from nli_helpers.features.lexicon import FUNCTION_WORDS
from nli_helpers.features.tagging import lexicon_tag

LINE_BREAK = "¶"
_SHORT = 3  # letters: in a language without a list of function words, short words stand in
_PIECES = re.compile(r"([^\W\d_]+(?: [^\W\d_]+)*)|(\d+)|(.)\3*", re.DOTALL)


def is_grammar(token: str, language: str) -> bool:
    """Whether the token is punctuation or a function word."""
    closed = token.lower() in FUNCTION_WORDS if language == "en" else len(token) <= _SHORT
    return closed or not token[0].isalnum()


def word_class(token: str, language: str) -> str:
    """The English lexicon's tag. In other languages, the word's case and ending stand in."""
    if not token[0].isalnum():
        return token
    if language == "en":
        return lexicon_tag(token)
    return (
        "0" if token[0].isdigit() else f"{'A' if token[0].isupper() else 'a'}-{token[-2:].lower()}"
    )


def skeleton(token: str, language: str) -> tuple[str]:
    """Grammar words as they are, and the others as their class."""
    return (token.lower() if is_grammar(token, language) else word_class(token, language),)


def letters(token: str) -> tuple[str, ...]:
    return (" ", *_lower(token), " ", "")


def lower_case(token: str) -> tuple[str, ...]:
    return (*_lower(token), " ")


def name_letters(token: str, language: str) -> tuple[str, ...]:
    """The letters of a capitalised content word."""
    return letters(token) if token.istitle() and not is_grammar(token, language) else ()


def layout(text: str) -> Iterator[tuple[str, int, int]]:
    """Punctuation, spacing and line breaks, with each run of words as one symbol. With places."""
    for piece in _PIECES.finditer(text):
        words, digits, other = piece.groups()
        if words:
            symbol = ("A" if words[0].isupper() else "a") + "…" * (" " in words)
        else:
            symbol = "0" if digits else other * min(len(piece[0]), 2)
        yield symbol, *piece.span()


def _lower(token: str) -> list[str]:
    return [character.lower()[0] for character in token]  # İ would become two characters
