"""From whatever names a corpus to the `Corpus`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from nli_helpers.corpus.corpus import COLUMNS, Corpus
from nli_helpers.corpus.text import clean_text
from nli_helpers.errors import NLIError


def load_corpus(
    source: str | Path | pd.DataFrame | Corpus = "demo",
    *,
    language: str | None = None,
    min_texts: int | None = None,
    tagger: str | None = None,
    columns: Mapping[str, str] | None = None,
    accept_licence: bool = False,
) -> Corpus:
    """Read a corpus."""
    if isinstance(source, Corpus):
        corpus = source
    elif isinstance(source, pd.DataFrame):
        corpus = _build("table", source)
    elif demo := re.fullmatch(r"demo(?::(\d+))?", str(source)):
        from nli_helpers.corpus.simulated import simulate

        corpus = simulate(int(demo[1])) if demo[1] else simulate()
        corpus = replace(corpus, origin=f"demo:{len(corpus)}")
    else:
        corpus = replace(_read(Path(source)), origin=str(Path(source).resolve()))
    corpus = replace(corpus, language=language or corpus.language, tagger=tagger or corpus.tagger)
    return corpus if min_texts is None else corpus.with_min_texts(int(min_texts))


def _build(name: str, table: pd.DataFrame, language: str = "en") -> Corpus:
    table = table.rename(columns=str.lower).reindex(columns=COLUMNS).fillna("").astype(str)
    table["text"] = table["text"].map(clean_text)
    if (table["id"] == "").all():
        table["id"] = [str(n + 1) for n in range(len(table))]
    table["writer"] = table["writer"].mask(table["writer"] == "", table["id"])
    return Corpus(name, table, language)


def _read(path: Path) -> Corpus:
    rows = []
    if path.is_file():
        return _build(path.stem, pd.read_csv(path, dtype=str, keep_default_na=False))
    if (path / "metadata.csv").exists():
        table = pd.read_csv(path / "metadata.csv", dtype=str, keep_default_na=False)
        table["text"] = [(path / "texts" / name).read_text() for name in table["Filename"]]
        names = {"Learner ID": "writer", "Level": "proficiency"}
        return _build("ilcowe", table.rename(columns=names))
    for file in sorted(path.glob("dataset/*/doc*.xml")):
        script = ElementTree.parse(file)
        for correction in list(script.iter("c")):
            correction.text, correction[:] = "", []
        for answer in script.iterfind("head/text/*"):
            lines = (" ".join("".join(p.itertext()).split()) for p in answer.iter("p"))
            rows.append(
                {
                    "id": f"{file.stem}-{answer.tag[-1]}",
                    "text": "\n".join(filter(None, lines)),
                    "l1": script.findtext(".//language"),
                    "prompt": f"{file.parent.name}-{answer.findtext('question_number')}",
                    "writer": script.getroot()[0].get("sortkey"),
                    "proficiency": script.findtext(".//score"),
                }
            )
    if rows:
        return _build("fce", pd.DataFrame(rows))
    for file in sorted(path.glob("meta_ltext/german/*.txt")):
        head, text = file.read_text().split("Learner text:")
        fields = dict(re.findall(r"(?m)^(.+?) *: *(.*)$", head))
        l1 = fields["Mother tongue"]
        l1 = "" if l1 in ("other", "not reported") else l1
        rows.append({"id": fields["Author ID"], "text": text, "l1": l1, "prompt": fields["Task"]})
    if rows:
        return _build("merlin-de", pd.DataFrame(rows), "de")
    raise NLIError(f"Found no corpus in {path}.")
