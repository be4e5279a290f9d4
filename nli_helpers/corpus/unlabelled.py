"""Texts to predict: the same files as a corpus, with no L1 needed."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from nli_helpers.corpus import tables
from nli_helpers.corpus.build import some, tidy
from nli_helpers.corpus.columns import Columns
from nli_helpers.corpus.folders import file_ids, files_under, text_files
from nli_helpers.corpus.layouts.table import with_texts
from nli_helpers.corpus.text import read_text, reading
from nli_helpers.errors import NLIError

_DOCUMENTS = (".doc", ".docx", ".odt", ".pdf", ".rtf", ".pages")


def read_texts(
    inputs: Iterable[str | os.PathLike[str]], columns: Mapping[str, str] | str | None = None
) -> pd.DataFrame:
    """The `id`, `text` and `writer` of text files, folders of them, and tables.

    A file's id is its name without the suffix, or its path where two share a name.
    """
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    found = (file for path in paths for file in _files(Path(os.path.expanduser(path))))
    files = list(dict.fromkeys(Path(os.path.abspath(file)) for file in found))
    if not files:
        raise NLIError("Give a text file, a folder or a table.")
    parts = []
    for file, file_id in zip(files, file_ids(files), strict=True):
        if file.suffix.lower() in tables.SUFFIXES:
            parts += _rows(file, Columns(columns))
        else:
            parts.append({"place": str(file), "id": file_id, "text": read_text(file)})
    if not parts:
        raise NLIError(f"There are no texts in {some(files)}.")
    table, _ = tidy(pd.DataFrame(parts, dtype=object).set_index("place").fillna(""))
    return table[["id", "text", "writer"]]


def _files(path: Path) -> list[Path]:
    if path.suffix.lower() in _DOCUMENTS:
        raise NLIError(f"{path}: Save it as plain text (.txt) first.")
    if not path.is_dir():
        return [path]
    inside = files_under(path)
    if not (texts := text_files(inside)):
        raise NLIError(f"{path} holds no .txt files.")
    if others := [file.name for file in sorted(set(inside) - set(texts))]:
        print(f"Left out what is not a .txt essay in {path}: {some(others)}.", file=sys.stderr)
    return texts


def _rows(file: Path, columns: Columns) -> list[dict[str, str]]:
    cells = tables.read_table(file, columns)
    with reading(file):
        roles = ("id", "text", "file", "writer")
        rows, _ = with_texts(cells, columns, roles, lambda: files_under(file.parent))
    return rows.assign(place=[f"{file}, {row}" for row in rows.index]).to_dict("records")
