"""Our speed beside the peers', and at ten times TOEFL11's size: the tables of docs/performance.md.

python benchmarks/speed.py CORPUS ... [--min-texts N] [--only JOB ...]

Each side of a job runs in a new process with an empty cache. `demo:N` has essays of 300 words.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import peers
from sklearn.feature_extraction.text import CountVectorizer

from nli_helpers import evaluate, load_corpus, systems
from nli_helpers.corpus import Corpus
from nli_helpers.corpus.simulated import simulate
from nli_helpers.experiments import make_split
from nli_helpers.features import NgramCounter
from nli_helpers.models import MLP

Figures = dict[str, float]
LARGE = 5000  # texts: past this, both networks get 3 epochs, as plain Keras takes minutes


def counter(corpus: Corpus, ours: bool) -> Figures:
    texts, seconds, non_zeros = list(peers.spaced(corpus, "word")), 0.0, 0
    for unit in ("char", "word"):
        lengths = systems.THESIS_NGRAMS[unit]
        model = (
            NgramCounter(unit, lengths) if ours else CountVectorizer(**peers.options(unit, lengths))
        )
        model.fit_transform(texts[:3])  # loads the compiled code
        started = time.perf_counter()
        non_zeros += model.fit_transform(texts).nnz
        seconds += time.perf_counter() - started
    return {"seconds": seconds, "non-zeros": non_zeros}


def network(units: list[str], corpus: Corpus, ours: bool) -> Figures:
    """The mean time of a fit and its accuracy, without the features and TensorFlow's import."""
    epochs = 3 if len(corpus) > LARGE else 10

    def predict(train: np.ndarray, y: np.ndarray, test: np.ndarray, epochs: int) -> np.ndarray:
        if ours:
            return MLP(epochs=epochs).fit(train, y).predict(test)
        return peers.keras_mlp(train, y, test, epochs)

    seconds, accuracies = [], []
    for fold in make_split(corpus, "cv:5").folds:
        features = systems.joined([u for u in units if systems.has(corpus, u)], "mixed", None)[0]
        y = corpus.labels[fold.train]
        train = features.fit_transform(corpus.essays[fold.train], y)
        test = features.transform(corpus.essays[fold.test])
        if not seconds:
            predict(train[:, :9], y, test[:, :9], 1)
        started = time.perf_counter()
        accuracies.append(np.mean(predict(train, y, test, epochs) == corpus.labels[fold.test]))
        seconds.append(time.perf_counter() - started)
    return {
        "seconds": np.mean(seconds),
        "accuracy": np.mean(accuracies),
        "features": train.shape[1],
    }


def experiment(
    system: str, split: str, peer: Callable[[Corpus], peers.Predict], corpus: Corpus, ours: bool
) -> Figures:
    """From raw text. The peer runs the last fold, whose time then stands for each of them."""
    started = time.perf_counter()
    if ours:
        evaluate(system, corpus, split)
        return {"seconds": time.perf_counter() - started}
    if system == "slotte-mlp":
        import keras  # noqa: F401  (paid once, as we do)
    predict, folds = peer(corpus), make_split(corpus, split).folds
    prepared = time.perf_counter()
    predict(folds[-1].train, folds[-1].test)
    scale = sum(len(fold.train) for fold in folds) / len(folds[-1].train)
    return {"seconds": prepared - started + (time.perf_counter() - prepared) * scale}


def training(system: str, corpus: Corpus, ours: bool) -> Figures:
    started = time.perf_counter()
    systems.build(system, corpus).fit(corpus.essays, corpus.labels)
    return {"seconds": time.perf_counter() - started}


RACES = {
    "counter": counter,
    "mlp-words": partial(network, ["word"]),
    "mlp-joined": partial(network, ["char", "word", "pos"]),
    "slotte-mlp": partial(experiment, "slotte-mlp", "prompts", peers.thesis_pipeline),
    "best": partial(experiment, "best", "cv:5", peers.groningen),
    "chan-svm-ensemble": partial(experiment, "chan-svm-ensemble", "cv:5", peers.stacking),
}
JOBS = RACES | {f"train-{s}": partial(training, s) for s in ("slotte-mlp", "chan-svm", "best")}


def measure_here(job: str, source: str, min_texts: int | None, ours: bool) -> Figures:
    if source.startswith("demo:"):
        corpus = simulate(int(source[5:]), words=300).with_columns(split="")
    else:
        corpus = load_corpus(source, min_texts=min_texts).for_experiments()
    figures = JOBS[job](corpus, ours)
    unit = 1 if sys.platform == "darwin" else 1024
    return figures | {"peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9}


def measure_apart(job: str, source: str, min_texts: int | None, ours: bool) -> Figures:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, __file__, "--child", json.dumps([job, source, min_texts, ours])]
        quiet = {"NLI_CACHE": cache, "TF_CPP_MIN_LOG_LEVEL": "3"}
        return json.loads(subprocess.check_output(command, env=os.environ | quiet))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*")
    parser.add_argument("--min-texts", type=int)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--child", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(measure_here(*arguments.child)))
    for source in arguments.corpora:
        for job in arguments.only:
            sides = {"ours": True, "peer": False} if job in RACES else {"ours": True}
            found = {
                k: measure_apart(job, source, arguments.min_texts, v) for k, v in sides.items()
            }
            ratio = found.get("peer", found["ours"])["seconds"] / found["ours"]["seconds"]
            print(f"{os.path.basename(source)}, {job}" + f": {ratio:.1f} times" * (job in RACES))
            for side, figures in found.items():
                print(
                    f"  {side}:", ", ".join(f"{k} {v:.6g}" for k, v in figures.items()), flush=True
                )


if __name__ == "__main__":
    main()
