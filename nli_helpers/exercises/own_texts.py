"""Checkers for notebook 10."""

import pandas as pd
from sklearn.base import is_classifier

from nli_helpers.exercises.checking import Answer, Hint, checker, expect
from nli_helpers.experiments import evaluate


@checker
def accuracy_when_sure(answer: Answer) -> None:
    rows = [(0.9, 0.1, "GER"), (0.2, 0.8, "KOR"), (0.85, 0.15, "KOR"), (0.6, 0.4, "GER")]
    table = pd.DataFrame([*rows, (0.45, 0.55, "GER")], columns=["GER", "KOR", "true"])
    found = answer(table[["GER", "KOR"]], table["true"], 0.7)
    expect(isinstance(found, tuple) and len(found) == 2, "Return two numbers, as a tuple.")
    expect(abs(found[0] - 0.6) < 1e-9, "A text is answered if its *largest* probability is enough.")
    expect(abs(found[1] - 0.4) > 1e-9, "You counted the unanswered texts as mistakes.")
    expect(abs(found[1] - 2 / 3) < 1e-9, "Measure the accuracy on the answered texts alone.")


@checker
def my_system(answer: Answer) -> None:
    system = answer()
    expect(hasattr(system, "fit") and is_classifier(system), "Return an unfitted classifier.")
    try:
        yours = evaluate(system, "demo:440", "prompts:3").accuracy
    except (TypeError, ValueError) as error:
        raise Hint("It must take texts. Does it start by turning them into vectors?") from error
    baseline = evaluate("baseline-2017", "demo:440", "prompts:3").accuracy
    expect(
        yours > baseline,
        f"On a small simulated corpus it scores {yours:.3f}, and the baseline {baseline:.3f}. "
        "scikit-learn's default tokens drop case, punctuation, and the words 'a' and 'I'.",
    )
