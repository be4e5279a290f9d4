"""Checkers for notebook 09."""

from math import isclose

import pandas as pd

from nli_helpers.exercises.checking import Answer, checker, expect


@checker
def balanced_drop(answer: Answer) -> None:
    table = pd.DataFrame(
        {
            "l1": ["GER"] * 8 + ["KOR"] * 2,
            "seen": [True] * 8 + [True, False],
            "unseen": [True] * 2 + [False] * 6 + [True, False],
        }
    )
    found = answer(table)
    expect(found > 0, "A drop is positive when the unseen prompt does worse.")
    expect(not isclose(found, 0.6), "The larger L1 still counts for more than the smaller.")
    expect(isclose(found, 0.375), "Find each L1's own drop first, and then combine them.")


@checker
def trap_words(answer: Answer) -> None:
    train = pd.DataFrame(
        [
            ("GER", "the park the tram"),
            ("GER", "the park tram"),
            ("KOR", "the hill hill hill"),
            ("KOR", "the sea"),
        ],
        columns=["l1", "text"],
    )
    found = set(answer(train, ["the park hill", "the park hill bridge", "the tram"]))
    expect("the" not in found, "A word that several L1s use in training points to none of them.")
    expect("hill" not in found, "One text that repeats a word is still one text.")
    expect("tram" not in found, "A trap has to be in more than half of the new prompt's texts.")
    expect(found == {"park"}, "Which words does one L1 own in training, and most new texts use?")
