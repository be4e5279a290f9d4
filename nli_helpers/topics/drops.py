"""What an unseen prompt costs, and where the lost essays go."""

import numpy as np
import pandas as pd

from nli_helpers.experiments import Comparison, Result, mcnemar, metrics
from nli_helpers.explanations import cell_features

_VERDICTS = {"better": "drops", "worse": "rises", "cannot tell": "cannot tell"}


def drop_table(seen: Result, unseen: Result, balanced: bool = False) -> pd.DataFrame:
    """The drop in accuracy from seen to unseen with its 95% interval: pooled, then by prompt.

    If `balanced`, the L1s that answer a prompt count equally in it.
    """
    rows = {"pooled": _drop(seen, unseen, balanced)}
    for name, prompt in _tested_prompts(seen).items():
        rows[name] = _drop(seen.on_prompt(prompt), unseen.on_prompt(prompt), balanced)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("prompt")


def absorbers(seen: Result, unseen: Result) -> pd.DataFrame:
    """For each prompt, the L1 that gains most wrong guesses when it is unseen, and from whom.

    A prompt on which no L1 gains any has no row.
    """
    rows = []
    for name, prompt in _tested_prompts(seen).items():
        before, after = (_mistakes(result.on_prompt(prompt)) for result in (seen, unseen))
        gained = after - before
        l1 = gained.sum().idxmax()
        if gained[l1].sum() > 0:
            rows.append((name, l1, before[l1].sum(), after[l1].sum(), gained[l1].idxmax()))
    columns = ["prompt", "absorber", "wrong, seen", "wrong, unseen", "most from"]
    return pd.DataFrame(rows, columns=columns).set_index("prompt")


def pulling_features(unseen: Result, absorbing: pd.DataFrame, top: int = 3) -> pd.DataFrame:
    """For each row of `absorbers`, what pulls the essays of "most from" to the absorber."""
    tables = {}
    for name, row in absorbing.iterrows():
        on_prompt = unseen.on_prompt(_tested_prompts(unseen)[str(name)])
        features = cell_features(on_prompt, row["most from"], row["absorber"], top)
        tables[name] = features[features["contribution"] > 0].set_index("feature")
    columns = ["towards", "contribution", "essays", "verdict", "main prompt"]
    return pd.concat(tables, names=["prompt"])[columns]


def _drop(seen: Result, unseen: Result, balanced: bool) -> dict[str, object]:
    p_value, texts = mcnemar(seen, unseen), seen.predictions
    weights = pd.Series(1.0, texts.index)
    if balanced:
        weights /= weights.groupby([texts["prompt"], texts["l1"]]).transform("size")
        weights /= weights.groupby(texts["prompt"]).transform("mean")
    right = pd.DataFrame({"seen": seen.correct, "unseen": unseen.correct, "all": True})
    by_writer = right.mul(weights, axis=0).groupby(texts["writer"]).sum().to_numpy(float)
    first, second, total = metrics.resampled(by_writer).T
    low, high = metrics.central_95(np.round((first - second) / total, 12))
    before, after, _ = by_writer.sum(axis=0) / weights.sum()
    versus = Comparison("seen", "unseen", "accuracy", before - after, low, high, p_value)
    scores = {"texts": len(texts), "seen": before, "unseen": after, "drop": before - after}
    return {**scores, "low": low, "high": high, "verdict": _VERDICTS[versus.verdict]}


def _tested_prompts(result: Result) -> dict[str, str]:
    """The prompts by their labels, largest first."""
    tested = result.predictions["prompt"].value_counts().index
    return {result.corpus.prompt_label(prompt): prompt for prompt in tested}


def _mistakes(result: Result) -> pd.DataFrame:
    counts = result.confusion()
    return counts.mask(np.eye(len(counts), dtype=bool), 0)
