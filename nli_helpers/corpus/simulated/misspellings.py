"""The six kinds of spelling error that Chan et al. count."""

import re
from collections.abc import Callable

ALIKE = str.maketrans("lrbvpfaeiouscmn", "rlvbfpeieuocsnm")  # letters that sound alike

# Each takes a word and the place of an inner letter. A word that gives no occasion is unchanged.
MISSPELLINGS: dict[str, Callable[[str, int], str]] = {
    "repeated letter": lambda word, at: word[: at + 1] + word[at:],
    "double letter once": lambda word, at: re.sub(r"(.)\1", r"\1", word, count=1),
    "letter replacement": lambda word, at: word[:at] + word[at].translate(ALIKE) + word[at + 1 :],
    "letter inversion": lambda word, at: word[:at] + word[at + 1] + word[at] + word[at + 2 :],
    "inserted letter": lambda word, at: word[:at] + "ie"[at % 2] + word[at:],
    "missing letter": lambda word, at: word[:at] + word[at + 1 :],
}
