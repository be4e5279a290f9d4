"""A corpus in TOEFL11's shape, made from a seed, in which the truth is known."""

from nli_helpers.corpus.simulated.generator import simulate
from nli_helpers.corpus.simulated.habits import planted_habits
from nli_helpers.corpus.simulated.topics import planted_topic_words

__all__ = ["planted_habits", "planted_topic_words", "simulate"]
