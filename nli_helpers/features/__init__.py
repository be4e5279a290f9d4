"""Texts to counts."""

from nli_helpers.features.encoder import EncoderVectors
from nli_helpers.features.ngrams import NgramCounter, Ngrams
from nli_helpers.features.speech import SpeechVectors
from nli_helpers.features.tokens import token_spans, tokenise
from nli_helpers.features.units import UNITS, why_unavailable

__all__ = [
    "UNITS",
    "EncoderVectors",
    "NgramCounter",
    "Ngrams",
    "SpeechVectors",
    "token_spans",
    "tokenise",
    "why_unavailable",
]
