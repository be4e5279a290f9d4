"""What each prompt is about, and the topic words that are planted to go with an L1."""

import pandas as pd

from nli_helpers.corpus.simulated.data import read

TOPICS = read("topics")


def planted_topic_words() -> pd.DataFrame:
    """The `word` that goes with an `l1` in a biased `prompt`. It is also written with -s."""
    rows = [
        (prompt, l1, word)
        for prompt, topic in TOPICS.items()
        for l1, word in topic.get("planted", {}).items()
    ]
    return pd.DataFrame(rows, columns=["prompt", "l1", "word"])
