"""The error that a user can act on, and the checks of settings that raise it."""

from collections.abc import Iterable
from numbers import Integral


class NLIError(ValueError):
    """Bad input or settings. The command line prints the message without a traceback."""


def unknown(kind: str, name: object, valid: Iterable[object]) -> NLIError:
    """The error for a name that is not among the valid ones, which it lists."""
    return NLIError(f"Unknown {kind} {name!r}. Choose from: {', '.join(map(str, valid))}.")


def check_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise NLIError(f"{name} must be a whole number, at least {least}, not {value!r}.")


def as_flag(name: str, value: object) -> bool:
    """papermill hands over whatever was typed: "false" is a string, and a true one."""
    word = str(value).strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0", "none", ""):
        raise NLIError(f"{name} must be True or False, not {value!r}.")
    return word in ("true", "yes", "1")
