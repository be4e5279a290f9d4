"""Is it the language or the topic? Controlled splits, masks, and measures of prompts."""

from nli_helpers.topics.drops import absorbers, drop_table, pulling_features
from nli_helpers.topics.masking import mask_content, mask_names, mask_topics, topic_words, truncate
from nli_helpers.topics.matching import matched_splits
from nli_helpers.topics.places import place_effect, places_of, plant_places
from nli_helpers.topics.prompts import Correlation, correlate, proficiency, topicality

__all__ = [
    "Correlation",
    "absorbers",
    "correlate",
    "drop_table",
    "mask_content",
    "mask_names",
    "mask_topics",
    "matched_splits",
    "place_effect",
    "places_of",
    "plant_places",
    "proficiency",
    "pulling_features",
    "topic_words",
    "topicality",
    "truncate",
]
