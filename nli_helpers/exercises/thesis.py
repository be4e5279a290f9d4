"""Checkers for notebooks 00 to 06."""

from math import isclose

import numpy as np
import pandas as pd

from nli_helpers.exercises.checking import Answer, checker, expect


def _near(value: float, target: float, within: float = 0.001) -> bool:
    return isclose(value, target, abs_tol=within)


# 00_corpus


@checker
def character_ngrams(answer: Answer) -> None:
    found = sorted(answer("hahah", 2, 3))
    expect(all(len(ngram) > 1 for ngram in found), "Some are too short. Where does the last start?")
    expect(any(len(ngram) == 3 for ngram in found), "The length `high` is included.")
    expect(len(set(found)) < len(found), "An n-gram that occurs twice is listed twice.")
    expected = ["ah", "ah", "aha", "ha", "ha", "hah", "hah"]
    expect(found == expected, "Try 'hahah' from 2 to 3 on paper, and mind the end of the text.")


@checker
def textbook_idf(answer: Answer) -> None:
    counts = pd.DataFrame({"the": [3, 1, 2, 1], "city": [0, 4, 0, 0], "is": [1, 0, 1, 0]})
    idf = np.asarray(answer(counts))
    expect(idf.shape == (3,), "Return one number for each term.")
    expect(idf[1] > idf[2], "Is d the number of occurrences, or of texts?")
    expect(_near(idf[0], 0), "What is N / d for a term that is in every text?")
    expect(np.allclose(idf, [0, 0.602, 0.301], atol=0.001), "Check the base of the logarithm.")


@checker
def accuracy_without_reading(answer: Answer) -> None:
    l1s = ["GER"] * 4 + ["KOR"] * 2 + ["SPA"] + ["KOR", "KOR", "KOR"]
    found = answer(pd.DataFrame({"prompt": list("AAAAAAABBB"), "l1": l1s}))
    expect(not _near(found, 0.5), "It can make a different guess for each prompt.")
    expect(not _near(found, 0.786), "A large prompt counts for more than a small one.")
    expect(_near(found, 0.7), "Which guess is best for a prompt, and how many texts does it win?")


# 01_classifier_choice


@checker
def cross_entropy(answer: Answer) -> None:
    found = answer(np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]]), np.array([0, 1]))
    expect(found > 0, "The logarithm of a probability is negative, and a loss is not.")
    expect(not _near(found, 0.290), "Use the probability of the true L1, not of the guess.")
    expect(not _near(found, 2.659), "More texts should not mean a larger loss.")
    expect(_near(found, 1.330), "Take one probability from each row, and its natural logarithm.")


@checker
def learnt_numbers(answer: Answer) -> None:
    expect(answer([10, 3]) != 30, "Those are the weights. What else does each unit learn?")
    expect(answer([10, 3]) == 33, "Start with one layer: what does each output unit learn?")
    expect(answer([10, 5, 4, 3]) == 94, "Each layer's units are the next layer's inputs.")


@checker
def scores_to_stack(answer: Answer) -> None:
    texts = np.arange(6.0)

    def score(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        expect(not (train & test).any(), "A member scores texts that it was trained on.")
        expect((train | test).all(), "A member could have trained on more texts.")
        return texts[test]

    found = answer(score, np.array([2, 0, 1, 0, 2, 1]))
    expect(np.shape(found) == texts.shape, "Return one score for each text.")
    expect(np.array_equal(found, texts), "The scores must be in the order of the texts.")


# 02_homogeneity


def _correct(**marks: str) -> pd.DataFrame:
    return pd.DataFrame({name: [mark == "+" for mark in row] for name, row in marks.items()})


@checker
def overlap_by_chance(answer: Answer) -> None:
    found = answer(_correct(char="++++-", word="+++--", pos="++---"))
    expect(not _near(found, 0.4), "That is the overlap that they have, not what chance would give.")
    expect(_near(found, 0.192), "How likely are several independent events to happen together?")


@checker
def best_partner(answer: Answer) -> None:
    correct = _correct(char="+++++---", word="++++-+--", speech="+-----++")
    found = answer(correct, "char")
    expect(found != "word", "That one is more accurate, but on which texts do you need help?")
    expect(found == "speech", "Return the name of another column.")
    expect(answer(correct[["speech", "char"]], "speech") == "char", "`first` can be any column.")


# 03_size_sweeps


@checker
def smallest_good_size(answer: Answer) -> None:
    accuracy = pd.Series({30_000: 0.80, 300: 0.55, 100_000: 0.795, 3_000: 0.79, 1_000: 0.76})
    found = answer(accuracy, 0.02)
    expect(found != 30_000, "A smaller size is nearly as good. The sizes are in no order.")
    expect(found == 3_000, "Return a size, and measure from the best accuracy of all.")
    expect(answer(accuracy, 0.05) == 1_000, "A larger tolerance should let a smaller size in.")


@checker
def winning_score(answer: Answer) -> None:
    found = answer(0.5, 100, 10)
    expect(found <= 1, "Return a share of the texts, not a count.")
    expect(found > 0.52, "That is an ordinary setting's score. Which one would you report?")
    expect(found < 0.62, "Take a winner in each simulation, and then their mean.")
    close = _near(found, 0.577, 0.005) and _near(answer(0.8, 400, 3), 0.817, 0.003)
    expect(close, "Each text is a coin that comes up right with the probability `accuracy`.")


# 04_preprocessing


@checker
def chi_squared(answer: Answer) -> None:
    even = answer(np.array([30.0, 10.0]), np.array([300, 100]))
    expect(_near(even, 0), "An L1 with three times the texts should have three times the total.")
    found = answer(np.array([10.0, 30.0, 20.0]), np.array([300, 100, 200]))
    expect(_near(found, 53.333), "Divide each squared difference by what was expected, then add.")


@checker
def linear_vectors(answer: Answer) -> None:
    train = np.array([[5, 0, 1], [4, 1, 3]])
    found = np.sort(answer(train, np.array([[4, 20, 1], [1, 30, 2], [0, 9, 0]]), 2))
    expect(found.shape == (3, 2), "Return a row for each test text, with `k` columns.")
    expect(np.isfinite(found).all(), "What happens to a text with none of the kept n-grams?")
    expect(not found[2].any(), "Which texts may decide what is most common?")
    expected = np.array([[0.25, 1], [0.5, 1], [0, 0]])
    expect(np.allclose(found, expected), "Select first, then divide each row by its own largest.")


# 05_prompt_dropout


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


# 06_final_system


@checker
def pooled_accuracy(answer: Answer) -> None:
    found = answer(pd.DataFrame({"accuracy": [0.9, 0.5, 0.4], "texts": [300, 60, 40]}))
    expect(not _near(found, 0.6), "That counts each prompt once. Pooling counts each text once.")
    expect(_near(found, 0.79), "How many texts were right in all, and out of how many?")


@checker
def closest_pair(answer: Answer) -> None:
    l1s = ["FRE", "HIN", "SPA", "TEL"]
    counts = [[80, 0, 20, 0], [0, 7, 0, 3], [15, 0, 85, 0], [4, 3, 0, 3]]
    found = set(answer(pd.DataFrame(counts, index=l1s, columns=l1s)))
    expect(len(found) == 2, "Return two different L1s. The diagonal holds no confusions.")
    expect(found != {"FRE", "SPA"}, "Those have the most mistakes, and also the most essays.")
    expect(found != {"FRE", "TEL"}, "That confusion goes one way only. Add both directions.")
    expect(found == {"HIN", "TEL"}, "A share is of the true L1's essays, which make a row.")
