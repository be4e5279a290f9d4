"""The names that a prompt answers to."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from nli_helpers.errors import NLIError, unknown

_NUMBERED = re.compile(r"[Pp]?([0-9]+)")


def short_names(prompts: Iterable[str]) -> dict[str, str]:
    """Each prompt's short name: P5 for 5, or P0, P1, ... from the largest down for worded ones."""
    sizes = Counter(prompt for prompt in prompts if prompt)
    largest_first = sorted(sizes, key=lambda prompt: (-sizes[prompt], prompt))
    if all(_NUMBERED.fullmatch(prompt) for prompt in sizes):
        return {prompt: "P" + prompt.lstrip("Pp") for prompt in largest_first}
    return {prompt: f"P{rank}" for rank, prompt in enumerate(largest_first)}


def label(prompt: str, short_name: str) -> str:
    """Both names of a prompt, for a table."""
    return prompt if prompt == short_name else f"{short_name} ({prompt})"


def resolve(name: str | int, names: Mapping[str, str]) -> str:
    """The prompt that `name` means, among the keys of `names`."""
    if not names:
        raise NLIError("This corpus has no prompts.")
    wanted = _loosely(str(name))
    meant = [
        prompt
        for prompt, short in names.items()
        if wanted in (_loosely(prompt), _loosely(short), _loosely(label(prompt, short)))
        or (prompt.isdecimal() and wanted == _loosely(f"P{prompt}"))
    ]
    # papermill turns 05 into 5, so only a string can tell those two apart.
    if len(meant) > 1 and isinstance(name, str):
        exact = [p for p in meant if name in (p, names[p], f"P{p}", label(p, names[p]))]
        meant = exact or meant
    if len(meant) > 1:
        choices = " or ".join(repr(label(prompt, names[prompt])) for prompt in meant)
        raise NLIError(f"The prompt name {name!r} could mean {choices}. Give one of those.")
    if not meant:
        raise unknown("prompt", name, (label(*both) for both in names.items()))
    return meant[0]


def _loosely(name: str) -> str:
    """Without the letter case and the leading zeros, which get lost on the way."""
    return re.sub(r"^(p?)0+(?=[0-9]+$)", r"\1", name.strip().casefold())
