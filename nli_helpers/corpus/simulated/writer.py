"""Writing one essay from the grammar, with one writer's habits."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from nli_helpers.corpus.simulated.data import read
from nli_helpers.corpus.simulated.habits import HABITS
from nli_helpers.corpus.simulated.misspellings import MISSPELLINGS
from nli_helpers.corpus.simulated.topics import TOPICS

T = TypeVar("T")

MISSPELLING_SHARE = 0.1  # the share of words that give the chance to show a spelling habit
NEW_PARAGRAPH = 0.25
A_BEFORE_VOWEL = re.compile(r"\ba (?=[aeio]|u(?!s))")

# A phrase is its first literal text, then pairs of a slot and the literal text after it.
Phrase = tuple[str, list[tuple[str, str]]]


def parse(phrase: str) -> Phrase:
    start, *rest = re.split(r"[{}]", phrase)
    return start, list(zip(rest[::2], rest[1::2], strict=True))


GRAMMAR = read("grammar")
WORDS = {slot: words.split() for slot, words in GRAMMAR["words"].items()}
PHRASES = {slot: [parse(p) for p in phrases] for slot, phrases in GRAMMAR["phrases"].items()}
HABITS_AT = {
    slot: [(i, parse(habit.phrase)) for i, habit in enumerate(HABITS) if habit.slot == slot]
    for slot in PHRASES
}
SPELLING_HABITS = [(i, MISSPELLINGS[h.name]) for i, h in enumerate(HABITS) if not h.slot]


class Writer:
    """Someone with an L1 and a rate for each habit, who answers one prompt."""

    def __init__(
        self, l1: str, rates: list[float], prompt: str, bias: float, random: Callable[[], float]
    ) -> None:
        topic = TOPICS[prompt]
        self.rates = rates
        self.random = random
        self.words = WORDS | {"subject": [topic["subject"]], "topic": topic["words"].split()}
        self.planted_word = topic.get("planted", {}).get(l1, "")
        self.planted_share = bias * topic["share"] if self.planted_word else 0

    def essay(self, length: float) -> str:
        """An essay of about `length` words."""
        opening, closing = self.sentence("opening"), self.sentence("closing")
        body: list[str] = []
        written = len(opening) + len(closing)
        while written + 6 < length:  # half a sentence short, so that the mean comes out right
            words = self.sentence("sentence")
            written += len(words)
            body += ["\n\n" if self.random() < NEW_PARAGRAPH else " ", " ".join(words)]
        return "".join([" ".join(opening), *body, "\n\n", " ".join(closing)])

    def sentence(self, slot: str) -> list[str]:
        words = A_BEFORE_VOWEL.sub("an ", self.fill(slot)).split()
        for habit, misspell in SPELLING_HABITS:
            if self.random() < self.rates[habit] * MISSPELLING_SHARE * len(words):
                i = int(self.random() * len(words))
                if len(words[i]) > 4 and words[i].isalpha():
                    words[i] = misspell(words[i], self.pick(range(1, len(words[i]) - 1)))
        words[0] = words[0].capitalize()
        return words

    def fill(self, slot: str) -> str:
        random = self.random
        if words := self.words.get(slot):
            if slot == "topic" and random() < self.planted_share:
                return self.planted_word
            return words[int(random() * random() * len(words))]  # a long tail of rare words
        for habit, phrase in HABITS_AT[slot]:  # noqa: B007
            if random() < self.rates[habit]:
                break
        else:
            phrase = self.pick(PHRASES[slot])
        text, rest = phrase
        for inner, literal in rest:
            text += self.fill(inner) + literal
        return text

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random() * len(options))]
