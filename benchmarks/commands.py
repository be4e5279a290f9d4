"""How long each `nli` command takes, from an empty cache.

python benchmarks/commands.py CORPUS [OPTION ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nli_helpers import load_corpus


def main(corpus: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model, essay = str(Path(folder, "model")), Path(folder, "essay.txt")
        essay.write_text(load_corpus("demo:110").essays[0], encoding="utf-8")
        nli, on_corpus = ["-m", "nli_helpers"], ["--corpus", corpus, *options]
        commands = {
            "import nli_helpers": ["-c", "import nli_helpers"],
            "nli --help": [*nli, "--help"],
            "nli init": [*nli, "init", str(Path(folder, "work"))],
            "nli corpus": [*nli, "corpus", corpus, *options],
            "nli evaluate chan-svm": [*nli, "evaluate", "chan-svm", *on_corpus],
            "the same, cached": [*nli, "evaluate", "chan-svm", *on_corpus],
            "nli train best": [*nli, "train", "best", *on_corpus, "-o", model],
            "nli predict, one text": [*nli, "predict", model, str(essay)],
        }
        environment = os.environ | {"NLI_CACHE": folder}
        for name, arguments in commands.items():
            started = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], env=environment, capture_output=True, check=True
            )
            print(f"{name}: {time.perf_counter() - started:.2f} s", flush=True)
        print(f"The model has {os.path.getsize(model) / 1e6:.0f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
