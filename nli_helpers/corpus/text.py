"""Bytes to text, without the marks of the computer that it was saved on."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet

from nli_helpers.errors import NLIError

MAX_CHARACTERS = 500_000

# What editors and spreadsheets save in. Other Latin code pages are left out: in English essays
# they are seldom told from Windows-1252, and are sometimes chosen in its place.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"),
    *("cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030"),
)
_LINE_END = re.compile("\r\r?\n|[\n\r\v\f\x85\u2028\u2029]")
_FILE_MARKS = re.compile("[\ufeff\x1a]")  # the byte-order mark, and DOS's end of file
_HARD_SPACE = re.compile("[\xa0\u202f]")  # put in by word processors and web forms
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def clean_text(text: str) -> str:
    """With plain line ends and spaces, composed letters, no byte-order mark and no outer space."""
    if len(text) > MAX_CHARACTERS:
        raise _too_long()
    if broken := _NOT_TEXT.search(text):
        raise NLIError(f"The text holds {broken[0]!a}, which is not a character.")
    lines = _LINE_END.split(_HARD_SPACE.sub(" ", _FILE_MARKS.sub("", text)))
    return unicodedata.normalize("NFC", "\n".join(map(str.rstrip, lines))).strip()


def decode(content: bytes) -> str:
    """The text of a file, in whichever encoding it was saved."""
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise NLIError("This is not plain text. Save it as UTF-8.")
    return content.decode(found["encoding"])


def read_text(file: Path) -> str:
    """The clean text of a file that holds one essay."""
    with reading(file):
        if file.stat().st_size > 4 * MAX_CHARACTERS:
            raise _too_long()
        return clean_text(decode(file.read_bytes()))


@contextmanager
def reading(place: object) -> Iterator[None]:
    """Put the file or row being read in front of whatever is found wrong with it."""
    try:
        yield
    except NLIError as error:
        error.args = (f"{place}: {error}",)
        raise
    except UnicodeError as error:
        raise NLIError(f"{place}: Its encoding is broken ({error}). Save it as UTF-8.") from None
    except OSError as error:
        raise NLIError(f"{place}: {error.strerror or error}.") from None


def _too_long() -> NLIError:
    return NLIError(f"The text is longer than the limit of {MAX_CHARACTERS:,} characters.")
