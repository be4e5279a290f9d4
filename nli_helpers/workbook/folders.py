"""Where a run's outputs go."""

import re
from pathlib import Path

from nli_helpers.cache import digest
from nli_helpers.corpus import Corpus


def slug(name: object) -> str:
    """A name that is safe as part of a file's name."""
    return re.sub(r"[^\w+]+", "-", str(name)).strip("-")[:100]


def corpus_folder(output_dir: str | Path, corpus: Corpus) -> Path:
    """`output_dir/<corpus>`, or a longer name where another corpus has taken that one."""
    # A frame has no place that it comes from, and a digest keeps a path out of shared outputs.
    identity = digest(corpus.origin or corpus.fingerprint)
    folder = Path(output_dir).expanduser() / corpus.name
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".corpus").open("a+", encoding="utf-8") as claims:
        claims.seek(0)
        if not claims.readline():  # of two runs that append at once, the first line wins
            claims.write(identity + "\n")
        claims.seek(0)
        if claims.readline().strip() == identity:
            return folder
    return folder.with_name(f"{corpus.name}-{identity[:8]}")
