"""The error that a user can act on."""

from collections.abc import Iterable


class NLIError(ValueError):
    """Bad input or settings. The command line prints the message without a traceback."""


def unknown(kind: str, name: object, valid: Iterable[object]) -> NLIError:
    """The error for a name that is not among the valid ones, which it lists."""
    return NLIError(f"Unknown {kind} {name!r}. Choose from: {', '.join(map(str, valid))}.")
