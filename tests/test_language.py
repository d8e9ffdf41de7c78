import numpy as np
import pytest
import random_models
from support import join, read, say, sentences, wer

from asr_runtime import AsrError, Recognizer
from asr_runtime.audio.spans import Span
from asr_runtime.languages import language_code
from asr_runtime.pipeline.language import LanguageTracker
from asr_runtime.pipeline.reader import Heard


@pytest.fixture
def german(speech):
    return [read(speech.folder / f"multilingual/fleurs-de-00{number}.ogg") for number in (4, 2, 8)]


def test_the_language_of_real_clips(base, speech):
    clips = speech.clips("multilingual")
    results = list(base.transcribe_many(clip.path for clip in clips))
    assert sum(r.language == c.language for r, c in zip(results, clips, strict=True)) >= 27
    assert np.median([result.language_probability for result in results]) > 0.9


def test_language_is_detected_on_speech_not_on_music(base, speech, german):
    music = read(speech.folder / "nonspeech/music-vibe-ace.ogg")[:480_000]
    result = base.transcribe(join(music, german[0]))
    assert {result.language, *(segment.language for segment in result.segments)} == {"de"}


@pytest.mark.parametrize("gap", [0, 3])
def test_one_foreign_sentence_does_not_turn_the_rest_into_a_translation(base, german, gap):
    audio, spoken = sentences(12)
    result = base.transcribe(join(german[0], gap, audio))
    assert (result.language, result.segments[0].language) == ("en", "de")
    english = " ".join(segment.text for segment in result.segments if segment.language == "en")
    assert wer([" ".join(text for text, _, _ in spoken)], [english]) < 5


def test_a_lasting_switch_is_followed(base, german):
    audio, _ = sentences(4)
    result = base.transcribe(join(audio, *german))
    switch = len(audio) / 16_000
    assert {(s.start > switch, s.language) for s in result.segments} == {
        (False, "en"),
        (True, "de"),
    }


def test_one_word_takes_the_language_around_it(base, german):
    result = base.transcribe(join(say("Okay."), 3, german[0], 3, say("Okay.")))
    assert len(result.segments) >= 3
    assert {segment.language for segment in result.segments} == {"de"}
    assert base.transcribe(say("Hello.")).language == "en"


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ("en 9 .99, cy 9 .8, en 9 .99", "en en en"),
        ("en 9 .99, de 1 .99, en 9 .99", "en en en"),
        ("en 9 .99, de 9 .99, en 9 .7", "en de en"),
        ("en 9 .99, de 9 .8, de 9 .8, de 1 .4", "en de de de"),
        ("en 9 .99, de 9 .99, de 9 .99, nl 1 .6", "en de de de"),
        ("nl 1 .5, de 9 .99", "de de"),
        ("nl 1 .5", "nl"),
    ],
)
def test_the_tracker(spans, expected):
    tracker, decided = LanguageTracker(), []
    for language, seconds, chance in map(str.split, spans.split(",")):
        samples, voiced = np.zeros(int(seconds) * 16_000), np.ones(int(seconds) * 32, bool)
        span = Span(offset=0, samples=samples, voiced=voiced, clear=voiced, ends_utterance=True)
        decided += tracker.add(Heard(span, language, {language: float(chance)}, []))
    assert [language for _, language in decided + tracker.finish()] == expected.split()


def test_a_list_limits_the_choice(base, german):
    assert base.transcribe(german[0], language=["en", "German"]).language == "de"
    assert base.transcribe(german[0][:64_000], language=["uk", "nl"]).language in ("uk", "nl")


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("DE", "de"),
        ("german", "de"),
        ("pt-BR", "pt"),
        ("zh_Hans_CN", "zh"),
        (" Haitian Creole", "ht"),
        ("nb", "no"),
        ("Lao", "lo"),
    ],
)
def test_codes_and_names(typed, code):
    assert language_code(typed) == code


def test_a_model_that_declares_no_language_takes_any(moonshine, sample):
    assert moonshine.transcribe(sample).language is None
    assert moonshine.transcribe(sample, language="uk").segments[0].language == "uk"


def test_what_a_model_lacks_names_one_that_has_it(base, moonshine, tmp_path):
    random_models.whisper(tmp_path, multilingual=False)
    english = Recognizer(tmp_path)
    for recognizer, keywords, message in [
        (english, {"language": "uk"}, "Ukrainian; use whisper-small or moonshine-tiny-uk"),
        (base, {"language": "cantonese"}, "whisper-large-v3"),
        (english, {"task": "translate"}, "cannot translate; use whisper-small"),
        (moonshine, {"task": "translate"}, "cannot translate"),
        (moonshine, {"prompt": "Hello"}, "take no prompt; use hotwords"),
    ]:
        with pytest.raises(AsrError, match=message):
            recognizer.transcribe([], **keywords)
