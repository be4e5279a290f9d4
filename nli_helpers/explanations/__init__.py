"""Why a model predicted what it did, as plain frames."""

from nli_helpers.explanations.cells import cell_essays, cell_features
from nli_helpers.explanations.confusions import (
    confused_together,
    confusion_difference,
    largest_confusions,
)
from nli_helpers.explanations.texts import explain, token_evidence

__all__ = [
    "cell_essays",
    "cell_features",
    "confused_together",
    "confusion_difference",
    "explain",
    "largest_confusions",
    "token_evidence",
]
