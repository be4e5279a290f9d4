"""The checkers that students run on their answers, in one module for each part of the course."""

from nli_helpers.exercises import chan, own_texts, thesis, topics
from nli_helpers.exercises.checking import Verdict, check

__all__ = ["Verdict", "chan", "check", "own_texts", "thesis", "topics"]
