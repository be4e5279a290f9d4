"""The table of texts that every reader produces and every experiment takes."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nli_helpers.cache import digest
from nli_helpers.corpus import prompts
from nli_helpers.errors import NLIError
from nli_helpers.essays import Collection

COLUMNS = ("id", "text", "l1", "prompt", "writer", "split", "proficiency")
MIN_WRITERS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Texts with their labels.

    `table` has the string columns `COLUMNS`, with "" for whatever is unknown, except that a text
    without a known writer is its own. `split` is "train", "dev", "test" or "". Treat the table as
    read-only: `subset` and `with_columns` give changed copies.
    """

    name: str
    table: pd.DataFrame
    language: str = "en"
    tagger: str | None = None  # a spaCy pipeline, in place of the default English tagger
    speech: np.ndarray | None = None  # one vector for each row
    speech_prompts: dict[str, str] = field(default_factory=dict)  # by id, for the 2017 task
    simulated: bool = False
    is_toefl11: bool = False
    min_texts: int | None = None
    notes: tuple[str, ...] = ()  # what was renamed or left out, and why
    origin: str = ""  # where it came from, which tells apart two corpora of one name
    # Fixed when the corpus is read, so that P4 means the same prompt in every subset.
    short_names: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "table", self.table[list(COLUMNS)].reset_index(drop=True))
        if not set(self.table["prompt"]) <= {"", *self.short_names}:
            object.__setattr__(self, "short_names", prompts.short_names(self.table["prompt"]))

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<Corpus {self.title}: {len(self):,} texts, {len(self.l1s)} L1s>"

    @property
    def title(self) -> str:
        """The name to put on tables and figures."""
        return f"{self.name} (simulated)" if self.simulated else self.name

    @cached_property
    def collection(self) -> Collection:
        texts, writers, prompts = (self.table[c].tolist() for c in ("text", "writer", "prompt"))
        return Collection(texts, self.language, self.tagger, writers, prompts, self.speech)

    @cached_property
    def essays(self) -> np.ndarray:
        """The texts, as `X` for any estimator."""
        return self.collection.essays()

    @cached_property
    def labels(self) -> np.ndarray:
        """Each text's L1, as `y` for any estimator."""
        return np.array(self.table["l1"].tolist(), dtype=str)

    @cached_property
    def words(self) -> pd.Series:
        """Each text's length."""
        return pd.Series([len(text.split()) for text in self.table["text"]], dtype=int)

    @cached_property
    def l1s(self) -> list[str]:
        return sorted(set(self.table["l1"]) - {""})

    @property
    def prompts(self) -> list[str]:
        """The prompts, largest first. A blank is not a prompt."""
        return list(prompts.short_names(self.table["prompt"]))

    def find_prompt(self, name: str | int) -> str:
        """The prompt that answers to `name`."""
        return prompts.resolve(name, {prompt: self.short_names[prompt] for prompt in self.prompts})

    def prompt_label(self, prompt: str) -> str:
        """Both names of a prompt, as tables show them."""
        return prompts.label(prompt, self.short_names.get(prompt, prompt))

    @cached_property
    def fingerprint(self) -> str:
        rest = (self.table[column].tolist() for column in ("id", "l1", "split", "proficiency"))
        return digest(self.collection.digest, *rest)

    def with_columns(self, **columns: object) -> "Corpus":
        """A copy with some columns replaced, such as shuffled labels or masked texts."""
        return replace(self, table=self.table.assign(**columns))

    def subset(self, keep: np.ndarray | pd.Series, reason: str | None = None) -> "Corpus":
        """The texts where the mask `keep` is true. With a `reason`, the others are noted."""
        keep = np.asarray(keep, dtype=bool)
        if keep.all():
            return self
        left_out = int((~keep).sum())
        note = f"Left out {left_out:,} text{'s' * (left_out > 1)}: {reason}."
        return replace(
            self,
            table=self.table[keep],
            speech=None if self.speech is None else self.speech[keep],
            notes=(*self.notes, note) if reason else self.notes,
        )

    def with_min_texts(self, min_texts: int) -> "Corpus":
        """Only the L1s that have `min_texts` texts or more."""
        usable = self._usable()
        kept = usable._without_small(usable.table["l1"].value_counts(), min_texts, "texts")
        return replace(kept, min_texts=min_texts)

    def for_experiments(self) -> "Corpus":
        """Without the empty and unlabelled texts, and the L1s that are too small to learn."""
        return self._for_experiments

    @cached_property
    def _for_experiments(self) -> "Corpus":
        kept = self._usable()
        if self.min_texts is None:
            writers = kept.table.groupby("l1")["writer"].nunique()
            kept = kept._without_small(writers, MIN_WRITERS, "writers")
        if len(kept.l1s) < 2:
            raise NLIError(
                f"An experiment needs two L1s or more, and {self.name} has {len(kept.l1s)} to use. "
                + " ".join(kept.notes)
                + (" Lower min_texts (--min-texts) to keep small L1s." * (len(self.l1s) > 1))
            )
        return kept

    def _usable(self) -> "Corpus":
        kept = self.subset(self.table["l1"] != "", "no known L1")
        return kept.subset(kept.table["text"].str.strip() != "", "empty")

    def _without_small(self, sizes: pd.Series, least: int, unit: str) -> "Corpus":
        small = sorted(sizes.index[sizes < least])
        reason = f"L1s with fewer than {least} {unit} ({', '.join(small)})"
        return self.subset(~self.table["l1"].isin(small), reason)
