"""Real models on other languages."""

import numpy as np
import pytest
from helpers import random_models
from helpers.audio import join, read
from helpers.scoring import wer
from helpers.speech import say, sentences

from asr_runtime import AsrError, Recognizer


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


def test_a_list_limits_the_choice(base, german):
    assert base.transcribe(german[0], language=["en", "German"]).language == "de"
    assert base.transcribe(german[0][:64_000], language=["uk", "nl"]).language in ("uk", "nl")


def test_what_a_model_lacks_names_one_that_has_it(base, graphs, tmp_path):
    moonshine = Recognizer(**graphs("random-moonshine", "cpu"))
    random_models.whisper(tmp_path, multilingual=False)
    english = Recognizer(tmp_path)
    for recognizer, keywords, message in [
        (english, {"language": "uk"}, "Ukrainian; use the model auto"),
        (base, {"language": "cantonese"}, "Cantonese; use the model auto"),
        (english, {"task": "translate"}, "cannot translate; use the model auto"),
        (moonshine, {"task": "translate"}, "cannot translate"),
        (moonshine, {"prompt": "Hello"}, "take no prompt; use hotwords"),
    ]:
        with pytest.raises(AsrError, match=message):
            recognizer.transcribe([], **keywords)
