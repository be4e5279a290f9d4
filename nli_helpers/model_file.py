"""A model as one file: a skops archive, with our format's version in its zip comment.

skops rebuilds only objects of listed types from plain arrays, so loading runs no code from the
file. A change to a listed class's name or fitted attributes needs a new `FORMAT` and a migration.
"""

import re
import zipfile
from pathlib import Path
from typing import Any

from nli_helpers.errors import NLIError
from nli_helpers.files import replacing
from nli_helpers.parallel import check_fits

FORMAT = 1
_TRUSTED = [
    f"nli_helpers.{name}"
    for name in (
        "features.encoder.EncoderVectors",
        "features.ngrams.NgramCounter",
        "features.ngrams.Ngrams",
        "features.vocabulary.Vocabulary",
        "models.ensemble.Ensemble",
        "models.greedy.GreedyVote",
        "models.kernels.SummedKernels",
        "models.mlp.MLP",
        "models.recurrent.CharCNNLSTM",
        "models.recurrent.WordLSTM",
        "models.svm.LinearSVM",
        "models.voting.BaggedLDA",
        "preprocessors.remedies.DiscountTopics",
        "preprocessors.remedies.MergeNested",
        "preprocessors.selection.Anova",
        "preprocessors.selection.ChiSquared",
        "preprocessors.selection.MostCommon",
        "preprocessors.weighting.Weighting",
    )
]


def write(fields: dict[str, Any], path: Path) -> None:
    import skops.io

    with replacing(path) as scratch:
        skops.io.dump(fields, scratch)
        if foreign := sorted({*skops.io.get_untrusted_types(file=scratch)} - {*_TRUSTED}):
            raise NLIError(
                f"A model file cannot hold code, and this system has {', '.join(foreign)}."
            )
        with zipfile.ZipFile(scratch, "a") as archive:
            archive.comment = f"nli model, format {FORMAT}".encode()


def read(path: Path) -> dict[str, Any]:
    import skops.io

    if not path.is_file():
        raise NLIError(f"There is no model file at {path}. `nli train` makes one.")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_format(archive.comment, path)
            size = sum(member.file_size for member in archive.infolist())
        check_fits(2 * size, f"The model {path}", "Load it on a larger machine.")
        return skops.io.load(path, trusted=_TRUSTED)
    except NLIError:
        raise
    except Exception as error:  # damage surfaces as many kinds of error
        raise NLIError(f"{path} is damaged, or is not a model from `nli train`: {error}") from error


def _check_format(comment: bytes, path: Path) -> None:
    if not (stamp := re.fullmatch(rb"nli model, format (\d+)", comment)):
        raise ValueError("it has no format version")
    if int(stamp[1]) > FORMAT:
        raise NLIError(
            f"{path} is in format {int(stamp[1])}, from a newer release. Upgrade to load it."
        )
