from dataclasses import replace

import pytest

from nli_helpers import systems
from nli_helpers.errors import NLIError
from nli_helpers.features import Ngrams


def test_the_default_tagger_gives_treebank_tags():
    tags = Ngrams("pos", (5, 5)).fit(["The dogs were running quickly"])
    assert list(tags.get_feature_names_out()) == ["DT NNS VBD VBG RB"]


def test_an_english_tagger_never_meets_another_language(tiny):
    german = replace(tiny, language="de")
    assert systems.thesis_units(german) == ["char", "word"]
    with pytest.raises(NLIError, match="need a spaCy pipeline"):
        Ngrams("pos").fit(german.essays)
    with pytest.raises(NLIError, match="are in 'de'"):
        Ngrams("pos").fit(tiny.essays).transform(german.essays)


def test_a_missing_pipeline_says_how_to_get_it():
    with pytest.raises(NLIError, match="spacy download"):
        Ngrams("pos", tagger="no_such_pipeline").fit(["Hello."])


def test_a_spacy_pipeline_tags_our_tokens_in_its_own_language_only(tmp_path):
    spacy = pytest.importorskip("spacy", reason="the extra `spacy` is not installed")
    pipeline = spacy.blank("de")
    rules = pipeline.add_pipe("attribute_ruler")
    rules.add([[{"IS_ALPHA": True}]], {"TAG": "WORT"})
    rules.add([[{"IS_PUNCT": True}]], {"TAG": "PUNKT"})
    pipeline.to_disk(tmp_path)
    tags = Ngrams("pos", (3, 3), language="de", tagger=str(tmp_path)).fit(["Guten Tag!", ""])
    assert list(tags.get_feature_names_out()) == ["WORT WORT PUNKT"]
    with pytest.raises(NLIError, match="is for 'de'"):
        Ngrams("pos", language="en", tagger=str(tmp_path)).fit(["Hello."])
