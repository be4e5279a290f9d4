"""Checkers for notebooks 00 to 06."""

import pandas as pd

from nli_helpers.exercises.checking import Answer, checker, expect


@checker
def training_rows(answer: Answer) -> None:
    table = pd.DataFrame({"prompt": list("ABBCC"), "writer": ["w1", "w1", "w2", "w2", "w3"]})
    rows = answer(table, "A")
    expect(isinstance(rows, pd.DataFrame), "Return the rows themselves, as a frame.")
    expect(0 not in rows.index, "A text on the held-out prompt is still there.")
    expect(1 not in rows.index, "Could the model recognise the writer of a test text?")
    expect(list(rows.index) == [2, 3, 4], "You dropped texts that could not leak anything.")


@checker
def absorbing_l1(answer: Answer) -> None:
    l1s = ["GER", "KOR", "SPA"]
    found = answer(pd.DataFrame([[9, 0, 1], [8, 3, 2], [1, 1, 40]], index=l1s, columns=l1s))
    expect(found != "SPA", "That L1 is guessed most, but are those guesses wrong?")
    expect(found != "KOR", "That L1 loses the most essays. Which one receives them?")
    expect(found == "GER", "Return the L1's name, as the matrix spells it.")
