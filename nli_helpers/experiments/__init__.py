"""Splits, evaluation, sweeps and significance."""

from nli_helpers.experiments.evaluation import evaluate, sweep
from nli_helpers.experiments.result import Result
from nli_helpers.experiments.significance import Comparison, compare, mcnemar, score_table
from nli_helpers.experiments.splits import Fold, Split, largest_prompts, make_split

__all__ = [
    "Comparison",
    "Fold",
    "Result",
    "Split",
    "compare",
    "evaluate",
    "largest_prompts",
    "make_split",
    "mcnemar",
    "score_table",
    "sweep",
]
