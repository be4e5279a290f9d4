"""Checkers for notebooks 07 and 08."""

import numpy as np

from nli_helpers.exercises.checking import Answer, checker, expect


@checker
def final_representation(answer: Answer) -> None:
    counts, idf = np.array([[1.0, 1, 0], [5, 1, 0], [0, 0, 0]]), np.array([3.0, 4, 2])
    with np.errstate(invalid="ignore", divide="ignore"):
        rows = np.asarray(answer(counts, idf), float)
    expect(rows.shape == (3, 3), "Return an array with the shape of `counts`.")
    expect(np.allclose(rows[0], rows[1]), "Should it matter how often an n-gram occurs in a text?")
    length = np.linalg.norm(rows[0])
    expect(np.isclose(length, 1), "A text's squares do not sum to 1. Which step must come last?")
    expect(np.allclose(rows[0], [0.6, 0.8, 0]), "A rare n-gram should weigh more, by its idf.")
    expect(np.allclose(rows[2], 0), "A text with none of the n-grams should stay all zeros.")


@checker
def unseen_share(answer: Answer) -> None:
    train = [["a", "b", "c"], ["d", "e"]]
    expect(answer(train, [["a", "b"], ["d", "e"]], 2) == 0, "Texts that repeat training give 0.")
    expect(answer(train, [["c", "d"]], 2) == 1, "Can an n-gram reach from one text into the next?")
    share = answer(train, [["a", "a", "a", "x"]], 1)
    expect(not np.isclose(share, 1 / 2), "Count an n-gram each time that it occurs.")
    expect(np.isclose(share, 1 / 4), "Divide the unseen occurrences by all in the test texts.")
    share = answer(train, [["a", "b", "c", "x", "y"], ["a"]], 3)
    expect(np.isclose(share, 2 / 3), "How many trigrams have five words? And one word?")


@checker
def plurality_winners(answer: Answer) -> None:
    outvoted = [[0.9, 0.1, 0.0], [0.3, 0.3, 0.4], [0.3, 0.3, 0.4], [0.3, 0.4, 0.3]]
    tied = [[0.0, 0.1, 0.9], [0.0, 0.1, 0.9], [0.2, 0.5, 0.3], [0.2, 0.5, 0.3]]
    winners = np.asarray(answer(np.stack([outvoted, tied], axis=1)))
    expect(winners.shape == (2,), "Return one number for each text.")
    expect(winners[0] == 2, "Each member has one vote, however sure it is.")
    expect(winners[1] == 1, "A tie goes to the tied L1 that comes first in the alphabet.")


@checker
def fair_mean(answer: Answer) -> None:
    scores = np.random.default_rng(0).random((3, 20, 4))

    def winners(scores: np.ndarray) -> list[int]:
        mean = np.asarray(answer(scores.copy()))
        expect(mean.shape == scores.shape[1:], "Return a row for each text, a column for each L1.")
        return list(mean.argmax(axis=1))

    first = (np.arange(3) == 0)[:, None, None]
    plain = winners(scores)
    louder, raised = np.where(first, scores * 100, scores), np.where(first, scores + 5, scores)
    expect(winners(louder) == plain, "A member still gains by multiplying its scores.")
    expect(winners(raised) == plain, "Adding 5 to one member's scores changes the outcome.")
    hesitant, sure = [[0.51, 0.49, 0.0]], [[0.0, 0.9, 0.1]]
    for flip in (1, -1):
        heard = winners(np.array([hesitant, hesitant, sure])[..., ::flip]) == [1]
        expect(heard, "A sure member should outweigh two that can hardly choose. Keep the margins.")


@checker
def next_member(answer: Answer) -> None:
    leader, specialist = [0.9, 0.9, 0.9, 0.4], [0.4, 0.4, 0.4, 0.9]
    for_first_l1 = np.array([leader, leader, specialist, [0.0, 0.0, 0.6, 0.5]])
    scores, truth = np.stack([for_first_l1, 1 - for_first_l1], axis=2), np.zeros(4, int)
    found = answer(scores, [0], truth)
    expect(found != 1, "That member is the best left, but what does it add to the team?")
    expect(found == 2, "Try the mean of the team with each newcomer, and return the best's number.")
    expect(answer(scores, [0, 1, 2], truth) == 3, "A member cannot be chosen twice.")
