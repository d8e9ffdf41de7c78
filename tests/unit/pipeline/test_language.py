"""Which language each span is decoded in. To the fake model here, a fox is German."""

from dataclasses import replace

import pytest
from helpers.audio import join
from helpers.fake import FakeModel, say
from helpers.streams import finals, play

from asr_runtime import AsrError
from asr_runtime.options import Options
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.language import LanguageTracker, sound_evidence

LISTED = ("en", "de", "cy", "nl")


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ("en 9 .99, cy 9 .8, en 9 .99", "en en en"),
        ("en 9 .99, de 1 .99, en 9 .99", "en en en"),
        ("en 9 .99, de 9 .99, en 9 .99", "en de en"),
        ("en 9 .99, de 9 .8, de 9 .8, de 1 .4", "en de de de"),
        ("en 9 .99, de 9 .99, de 9 .99, nl 1 .6", "en de de de"),
        ("nl 1 .5, de 9 .99", "de de"),
        ("nl 1 .5", "nl"),
    ],
)
def test_the_tracker(spans, expected):
    tracker, decided = LanguageTracker(), []
    for language, seconds, chance in map(str.split, spans.split(",")):
        probs = dict.fromkeys(LISTED, (1 - float(chance)) / 3) | {language: float(chance)}
        evidence = sound_evidence(probs, LISTED, float(seconds))
        decided += tracker.add(dict(zip(LISTED, evidence, strict=True)))
    assert [language for language, _ in decided + tracker.finish()] == expected.split()


ENGLISH, GERMAN = "Quick dog jumps over brown lazy dog.", "Lazy fox jumps over brown fox fox."


def by_animal(words):
    return {"de": words.count("fox") / 3 + 1e-3, "en": words.count("dog") / 2 + 1e-3}


def languages(result):
    return [segment.language for segment in result.segments]


@pytest.mark.parametrize("gap", [0.6, 3], ids=["in one span", "in spans of their own"])
def test_each_clear_sentence_gets_its_own_language(fake, model, gap):
    model.language_of = by_animal
    result = fake.transcribe(join(say(GERMAN), gap, say(ENGLISH), 3, say(ENGLISH)))
    assert languages(result) == ["de", "en", "en"]
    assert (result.language, result.language_probability) == ("en", pytest.approx(1, abs=0.01))


@pytest.mark.parametrize(
    ("doubt", "likeliest"),
    [({"de": 0.7, "en": 0.3}, "en"), ({"de": 0.495, "fr": 0.485, "en": 0.02}, "de")],
    ids=["leans to another", "favours none"],
)
def test_a_span_is_not_divided_for_a_half_that_is_merely_unclear(fake, model, doubt, likeliest):
    model.language_of = lambda words: {"en": 0.8, "de": 0.2} if "dog" in words else doubt
    result = fake.transcribe(join(say(GERMAN), 0.6, say(ENGLISH)))
    assert {*languages(result)} == {likeliest}
    assert all(call.seconds > 5 for call in model.calls)


def test_a_brief_span_is_decoded_again_in_the_language_around_it(fake, model):
    model.language_of = by_animal
    result = fake.transcribe(join(1, say("brown dog"), 3, say(GERMAN)))
    assert languages(result) == ["de", "de"]
    brief = [call.request.language for call in model.calls if call.seconds < 2.5]
    assert brief == ["en", "de"]


def test_a_list_limits_the_choice(fake, model):
    model.language_of = lambda words: {"de": 0.7, "fr": 0.2, "en": 0.1}
    result = fake.transcribe(say(GERMAN), language=["en", "French"])
    assert (result.language, result.language_probability) == ("fr", pytest.approx(2 / 3, abs=0.05))


def test_a_live_word_keeps_the_language_of_the_stream(fake, model):
    model.language_of = by_animal
    timed = play(fake.stream(), join(say(GERMAN), 1, say("brown dog")))
    assert [segment.language for segment in finals(timed)] == ["de", "de"]


def test_a_model_that_declares_no_language_takes_any(model, request, sample):
    model.info = replace(model.info, languages=(), detects_language=False)
    fake = request.getfixturevalue("fake")
    assert fake.transcribe(sample).language is None
    assert languages(fake.transcribe(sample, language="uk")) == ["uk"]


def test_a_list_may_name_a_lacking_language_only_to_a_model_of_one(model, request, sample):
    assert (
        DecodeConfig(FakeModel("moonshine").info, Options(language=("en", "ja"))).given_language
        == "en"
    )
    model.info = replace(model.info, detects_language=False)
    with pytest.raises(AsrError, match="does not know Japanese"):
        request.getfixturevalue("fake").transcribe(sample, language=["de", "ja"])
