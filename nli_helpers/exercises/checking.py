"""Checking answers. A checker has its exercise's name, and raises a `Hint` for a wrong one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nli_helpers.display.text import paragraph
from nli_helpers.errors import unknown

Answer = Callable[..., Any]
Checker = Callable[[Answer], None]

CHECKERS: dict[str, Checker] = {}


class Hint(Exception):
    """What is wrong with an answer, without giving the right one."""


class _NotAnswered(Exception):
    pass


@dataclass(frozen=True)
class Verdict:
    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"{'✓' if self.passed else '✗'} {self.message}"

    def _repr_html_(self) -> str:
        colour = "#009E73" if self.passed else "#E69F00"
        return paragraph(repr(self), f"border-left: 3px solid {colour}; padding-left: 0.7em")


def checker(function: Checker) -> Checker:
    CHECKERS[function.__name__] = function
    return function


def expect(condition: object, hint: str) -> None:
    if not condition:
        raise Hint(hint)


def check(answer: Answer) -> Verdict:
    """Try an exercise's function. A wrong answer gets a hint, and never stops the notebook."""
    if answer.__name__ not in CHECKERS:
        raise unknown("exercise", answer.__name__, CHECKERS)

    def answered(*args: Any, **kwargs: Any) -> Any:
        if (value := answer(*args, **kwargs)) is None:
            raise _NotAnswered
        return value

    try:
        CHECKERS[answer.__name__](answered)
    except _NotAnswered:
        return Verdict(False, f"Not answered yet: {answer.__name__} returns nothing.")
    except Hint as hint:
        return Verdict(False, f"Not yet. {hint}")
    except Exception as error:
        return Verdict(False, f"Trying your answer raised {type(error).__name__}: {error}")
    return Verdict(True, "Right.")
