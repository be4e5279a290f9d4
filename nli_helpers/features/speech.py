"""The speech vectors that come with some corpora."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from nli_helpers.errors import NLIError
from nli_helpers.essays import Essay


class SpeechVectors(TransformerMixin, BaseEstimator):
    """Each writer's i-vector, as the corpus has it."""

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        self.width_ = self.transform(X).shape[1]
        return self

    def transform(self, X: Iterable[str]) -> np.ndarray:
        vectors = []
        for text in X:
            if not isinstance(text, Essay) or text.collection.speech is None:
                raise NLIError("These texts have no speech vectors. Use a system without them.")
            vectors.append(text.collection.speech[text.row])
        return np.array(vectors, np.float32)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([f"speech {place}" for place in range(self.width_)], dtype=object)
