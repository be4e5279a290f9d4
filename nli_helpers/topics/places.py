"""Place names, from the Unicode CLDR, and what happens when one is planted in a text."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from babel import Locale, localedata
from babel.core import get_global, parse_locale

from nli_helpers.corpus import Corpus
from nli_helpers.corpus.languages import language_code
from nli_helpers.errors import NLIError
from nli_helpers.experiments import Result, compare


@cache
def place_words(language: str) -> frozenset[str]:
    """The words, in lower case, in the names of territories, languages and time zones' cities."""
    locale = _locale(language)
    cities = [_city(zone, locale) for zone in get_global("zone_territories")]
    names = [*locale.territories.values(), *locale.languages.values(), *cities]
    return frozenset(word.strip("(),.") for name in names for word in name.lower().split())


def places_of(corpus: Corpus) -> dict[str, str]:
    """A place for each L1 whose label names a language, in the language of the texts.

    It is the language's likeliest country, or that country's city if it has just one time zone.
    """
    locale, places = _locale(corpus.language), {}
    for l1 in corpus.l1s:
        with suppress(NLIError, KeyError):
            country = parse_locale(get_global("likely_subtags")[language_code(l1)])[1] or ""
            zones = get_global("territory_zones")[country]
            places[l1] = _city(zones[0], locale) if len(zones) == 1 else locale.territories[country]
    return places


def plant_places(corpus: Corpus, places: pd.Series) -> Corpus:
    """A copy in which each text ends by naming its place in `places`, which is indexed by row."""
    sentence = " I live in {}." if corpus.language == "en" else " {}."
    endings = places.map(sentence.format).reindex(corpus.table.index, fill_value="")
    return corpus.with_columns(text=corpus.table["text"] + endings)


def place_effect(
    before: Result, after: Result, planted: pd.Series, places: Mapping[str, str]
) -> dict[str, object]:
    """The share of texts given an L1 of their `planted` place, without it and with it."""

    def as_places(result: Result) -> Result:
        texts = result.predictions.loc[planted.index]
        lured = texts["predicted"].map(places) == planted
        # Scored as a task of two classes, in which "right" means lured.
        yes, no = result.corpus.l1s[:2]
        return replace(result, predictions=texts.assign(l1=yes, predicted=np.where(lured, yes, no)))

    before, after = as_places(before), as_places(after)
    shift = compare(after, before)
    verdict = {"better": "follows the place", "worse": "shuns the place"}
    return {
        "without": before.accuracy,
        "with": after.accuracy,
        "shift": shift.difference,
        "low": shift.low,
        "high": shift.high,
        "verdict": verdict.get(shift.verdict, shift.verdict),
    }


def _locale(language: str) -> Locale:
    return Locale(language if localedata.exists(language) else "en")


def _city(zone: str, locale: Locale) -> str:
    return locale.time_zones.get(zone, {}).get("city", zone.rpartition("/")[2].replace("_", " "))
