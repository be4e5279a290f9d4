"""The transfer habits that are planted in each L1's writers."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nli_helpers.corpus.simulated.data import read

OWN_RATE = 0.385  # how often a writer takes the chance to show a habit of their L1
OTHER_RATE = 0.02  # and any other habit
PROFICIENCY = {"low": 1.25, "medium": 1.0, "high": 0.7}


class Habit(NamedTuple):
    kind: str
    name: str
    slot: str
    phrase: str
    l1s: list[str]
    marker: str


def _habit(
    kind: str, name: str, slot: str, phrase: str, l1s: str, marker: str | None = None
) -> Habit:
    if marker is None:
        marker = "" if "{" in phrase else phrase.strip()
    return Habit(kind, name, slot, phrase, l1s.split(), marker)


HABITS = [
    _habit(kind, name, *fields)
    for kind, habits in read("habits").items()
    for name, fields in habits.items()
]


def planted_habits() -> pd.DataFrame:
    """Each `l1`'s habits, by `kind`.

    `marker` is the string that a habit leaves in the text, but for a sentence's opening capital.
    It is "" where there is none to search for, as when an article is left out.
    """
    rows = [(l1, habit.kind, habit.name, habit.marker) for habit in HABITS for l1 in habit.l1s]
    table = pd.DataFrame(rows, columns=["l1", "kind", "habit", "marker"])
    return table.sort_values("l1", kind="stable", ignore_index=True)


def draw_rates(l1: str, proficiency: str, rng: np.random.RandomState) -> list[float]:
    """One writer's rate for each of `HABITS`."""
    usual = np.array([OWN_RATE if l1 in habit.l1s else OTHER_RATE for habit in HABITS])
    return (usual * PROFICIENCY[proficiency] * rng.uniform(0.4, 1.6, len(HABITS))).tolist()
