"""Bytes to text, without the marks of the computer that it was saved on."""

import re
import unicodedata

from nli_helpers.errors import NLIError

MAX_CHARACTERS = 200_000


def clean_text(text: str) -> str:
    """With plain line ends, composed letters, no byte-order mark and no outer space."""
    if len(text) > MAX_CHARACTERS:
        raise NLIError(f"A text may have {MAX_CHARACTERS:,} characters, not {len(text):,}.")
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text.replace("\ufeff", ""))).strip()
