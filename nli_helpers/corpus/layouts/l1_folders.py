"""A folder of text files for each L1, alone or under train, dev and test."""

import os
from pathlib import Path
from statistics import mode

import pandas as pd

from nli_helpers.corpus.build import NO_LANGUAGE, SPLITS, build, some
from nli_helpers.corpus.corpus import Corpus
from nli_helpers.corpus.folders import file_ids, text_files
from nli_helpers.corpus.text import read_text
from nli_helpers.errors import NLIError


def read(name: str, files: list[Path]) -> Corpus | None:
    texts = text_files(files)
    if not texts:
        return None
    depth = mode(len(file.parts) for file in texts)
    texts = [file for file in texts if len(file.parts) >= depth]
    if len({file.parent for file in texts}) < 2:
        return None
    top = Path(os.path.commonpath(texts))
    rows = pd.DataFrame([_row(file, top) for file in texts], list(map(str, texts)))
    others = [file.name for file in sorted(set(files) - set(texts)) if file.is_relative_to(top)]
    notes = [f"Took the L1s from the names of the folders: {some(dict.fromkeys(rows['l1']))}."]
    if others:
        notes.append(f"Left out what is not a .txt essay in an L1's folder: {some(others)}.")
    return build(name, rows.assign(id=file_ids(texts)), NO_LANGUAGE, notes)


def _row(file: Path, top: Path) -> dict[str, str]:
    folders = file.relative_to(top).parent.parts
    splits = [folder for folder in folders if folder.casefold() in SPLITS]
    l1s = [folder for folder in folders if folder not in splits]
    if len(l1s) != 1 or len(splits) > 1:
        raise NLIError(
            f"{file}: Cannot tell which folder names the L1. "
            "Keep each L1's texts directly in one folder, or add a table with file and l1."
        )
    return {"text": read_text(file), "l1": l1s[0], "split": "".join(splits)}
