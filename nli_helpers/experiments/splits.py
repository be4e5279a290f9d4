"""Which texts train and which test. No writer, and no wording, is ever on both sides."""

import re
from dataclasses import dataclass

import numpy as np

from nli_helpers.corpus import Corpus
from nli_helpers.errors import NLIError, unknown
from nli_helpers.essays import independent_groups
from nli_helpers.models.folds import deal, writer_folds

SPLITS = ("dev", "test", "cv", "cv:5", "prompt:P5", "prompts", "prompts:20")
_HELD_OUT_SHARE = 0.15
# Where a prompt's writers wrote more than this share of the other texts, the writers are split too.
_MOST_WRITERS = 0.75
_WRITER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows of `corpus.for_experiments()`."""

    name: str
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Split:
    name: str
    folds: list[Fold]
    notes: tuple[str, ...] = ()  # which texts take no part, and why


def make_split(corpus: Corpus, name: str, seed: int = 0) -> Split:
    """The folds that `name`, one of the forms in `SPLITS`, stands for."""
    corpus = corpus.for_experiments()
    kind, _, detail = (part.strip() for part in str(name).partition(":"))
    kind = kind.lower()
    if kind in ("dev", "test") and not detail:
        return without_overlap(corpus, Split(kind, [_hold_out_part(corpus, kind, seed)]))
    rows = np.flatnonzero(corpus.table["split"] != "test")
    if not len(rows):
        raise NLIError("Every text is in the official test part, so none is left to train on.")
    if kind == "cv" and re.fullmatch("[0-9]*", detail):
        dealt = writer_folds(corpus.essays[rows], corpus.labels[rows], int(detail or 10), seed)
        folds = [Fold(str(n), rows[train], rows[test]) for n, (train, test) in enumerate(dealt, 1)]
    elif kind == "prompt" and detail:
        prompt = corpus.find_prompt(detail)
        folds, name = (
            _hold_out_prompt(corpus, rows, prompt, seed),
            f"prompt:{corpus.short_names[prompt]}",
        )
    elif kind == "prompts" and re.fullmatch("([1-9][0-9]*)?", detail):
        prompts = largest_prompts(corpus, int(detail or 8))
        if not prompts:
            raise NLIError("This corpus has no prompts.")
        folds = [fold for p in prompts for fold in _hold_out_prompt(corpus, rows, p, seed)]
    else:
        raise unknown("split", name, SPLITS)
    left_out = len(corpus) - len(rows)
    notes = (f"Left out {left_out:,} texts: the official test part.",) * bool(left_out)
    return without_overlap(corpus, Split(name, folds, notes))


def largest_prompts(corpus: Corpus, how_many: int = 8) -> list[str]:
    """The prompts that the split "prompts" holds out, largest first."""
    corpus = corpus.for_experiments()
    return corpus.subset(corpus.table["split"] != "test").prompts[:how_many]


def without_overlap(corpus: Corpus, split: Split) -> Split:
    """The split, less the training texts that share a writer or their wording with a test text."""
    groups, labels = independent_groups(corpus.essays), corpus.labels
    folds, notes = [], list(split.notes)
    for fold in split.folds:
        linked = np.isin(groups[fold.train], groups[fold.test])
        train = fold.train[~linked]
        if not len(fold.test):
            raise NLIError(f"{fold.name} has no texts to test on.")
        if len(set(labels[train])) < 2:
            raise NLIError(
                f"Holding out {fold.name} and its writers leaves fewer than two L1s to train on."
            )
        if linked.any():
            notes.append(
                f"{fold.name}: left {linked.sum():,} texts out of training, as they share a "
                "writer or their wording with a test text."
            )
        if unseen := sorted(set(labels[fold.test]) - set(labels[train])):
            notes.append(
                f"{fold.name}: no training text for {', '.join(unseen)}, so all are missed."
            )
        folds.append(Fold(fold.name, train, fold.test))
    return Split(split.name, folds, tuple(dict.fromkeys(notes)))


def _hold_out_part(corpus: Corpus, part: str, seed: int) -> Fold:
    parts = corpus.table["split"].replace("", "train").to_numpy(dtype=object, copy=True)
    missing = [name for name in ("dev", "test") if name not in parts]
    if part in missing:
        rows = np.flatnonzero(parts == "train")
        shares = [1 - _HELD_OUT_SHARE * len(missing)] + [_HELD_OUT_SHARE] * len(missing)
        dealt = deal(corpus.essays[rows], corpus.labels[rows], shares, seed)
        parts[rows] = np.array(["train", *missing])[dealt]
    train = np.isin(parts, ["train"] if part == "dev" else ["train", "dev"])
    return Fold(part, np.flatnonzero(train), np.flatnonzero(parts == part))


def _hold_out_prompt(corpus: Corpus, rows: np.ndarray, prompt: str, seed: int) -> list[Fold]:
    name = corpus.prompt_label(prompt)
    on_prompt = (corpus.table["prompt"] == prompt).to_numpy()[rows]
    if on_prompt.all():
        raise NLIError(f"Every text answers the prompt {name}, so it cannot be held out.")
    groups = independent_groups(corpus.essays[rows])
    if np.isin(groups[~on_prompt], groups[on_prompt]).mean() <= _MOST_WRITERS:
        return [Fold(name, rows[~on_prompt], rows[on_prompt])]
    parts = deal(corpus.essays[rows], corpus.labels[rows], [1] * _WRITER_FOLDS, seed)
    return [
        Fold(
            f"{name}, writers {n + 1}",
            rows[~on_prompt & (parts != n)],
            rows[on_prompt & (parts == n)],
        )
        for n in np.unique(parts[on_prompt])
    ]
