"""Calls, hesitant speech, and the files of kinds that users report."""

import re

import numpy as np
import pytest
from helpers.audio import RATE, in_a_hall, join, noise, read
from helpers.needs import parakeet
from helpers.scoring import wer, words
from helpers.speech import SAMPLE_WORDS, SENTENCES, say, telephoned, whispered
from helpers.streams import finals, play

from asr_runtime import Recognizer, load_audio
from asr_runtime.audio.conditioner import FRAME
from asr_runtime.audio.speech.detector import (
    CLEAR_SPEECH,
    SPEECH_BEGINS,
    UNCLEAR_SPEECH,
    VoiceDetector,
)

EARNINGS = "spontaneous/earnings22_1_4482311_3_62.wav"


@pytest.fixture(scope="module", params=["base", "moonshine", "parakeet"])
def recognizer(request):
    if request.param == "parakeet":
        return Recognizer(parakeet())
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def reported(speech):
    """Each file's path and text, by its name."""
    rows = (speech.folder / "reported/manifest.tsv").read_text().splitlines()[1:]
    cells = (row.split("\t") for row in rows)
    return {row[0].split(".")[0]: (speech.folder / "reported" / row[0], row[-1]) for row in cells}


def test_a_quiet_caller_and_dialogue_in_surround_sound(recognizer, reported):
    for name in ("quiet-caller", "dialogue-in-5"):
        path, text = reported[name]
        result = recognizer.transcribe(path, language="en")
        assert wer([text], [result]) < 12, name  # Its shortest sentence is 12% of it.


def test_a_crowd_gives_no_text_that_is_not_doubtful(recognizer, reported):
    audio = read(reported["crowd"][0])
    segments = [
        *recognizer.transcribe(audio).segments,
        *finals(play(recognizer.stream(), audio, RATE)),
    ]
    assert [segment.text for segment in segments if segment.text and not segment.doubtful] == []


def test_a_crowd_between_sentences_adds_nothing_to_them(recognizer, reported):
    audio = join(say(SENTENCES[0]), 2, read(reported["crowd"][0]), 2, say(SENTENCES[1]))
    trusted = [
        s.text for s in recognizer.transcribe(audio, language="en").segments if not s.doubtful
    ]
    assert words(" ".join(trusted)) == words(" ".join(SENTENCES[:2]))


@pytest.mark.parametrize("change", [telephoned, whispered])
def test_faint_narrow_or_unvoiced_speech_between_loud_speech(recognizer, change):
    audio = join(say(SENTENCES[0]), 0.6, change(say(SENTENCES[1])) / 10, 0.6, say(SENTENCES[2]))
    result = recognizer.transcribe(audio + noise(len(audio) / RATE, 1e-4), language="en")
    assert wer([" ".join(SENTENCES[:3])], [result]) < 15


def test_speech_in_a_hall_is_detected(speech):
    found = []
    for audio in map(read, sorted(speech.folder.glob("conversations/ami-*.flac"))):
        is_spoken = VoiceDetector()(audio) >= CLEAR_SPEECH
        found += (VoiceDetector()(in_a_hall(audio, 7))[is_spoken] >= SPEECH_BEGINS).tolist()
    assert np.mean(found) > 0.85


def test_a_hall_is_heard_alike_whatever_the_blocks(speech):
    audio = in_a_hall(read(speech.folder / "conversations/ami-trn08.flac"), 7)
    whole, detector = VoiceDetector()(audio), VoiceDetector()
    assert (whole == np.float32(UNCLEAR_SPEECH)).mean() > 0.2
    blocks = np.split(audio, FRAME * np.cumsum(np.arange(1, 40)))
    np.testing.assert_allclose(np.concatenate([*map(detector, blocks)]), whole, atol=1e-3)


def test_a_cry_after_speech_in_a_hall_is_not_clear_speech(speech):
    talk = in_a_hall(join(read(speech.folder / "conversations/ami-trn08.flac"), 1), 7)
    cry = in_a_hall(read(speech.folder / "nonspeech/esc10-baby_cry-1-187207-A.ogg"), 7)
    assert VoiceDetector()(join(talk, cry))[len(talk) // FRAME :].max() < CLEAR_SPEECH


def test_a_meeting_in_a_hall_keeps_its_words(speech):
    audio = in_a_hall(read(speech.folder / "conversations/ami-trn08.flac"), 7)
    with Recognizer(parakeet()) as recognizer:
        kept, every = (recognizer.transcribe(audio, vad=vad) for vad in (True, False))
    assert len(words(kept).split()) > 0.85 * len(words(every).split()) > 20


def test_one_stray_sample_changes_nothing(recognizer, sample):
    for level, size in ((0.065, 17), (0.065, 1e9), (0.003, 1)):
        audio = sample * (level / np.abs(sample).max())
        audio[20_000] = size
        assert words(recognizer.transcribe(audio)) == SAMPLE_WORDS


def test_two_tracks(base, reported):
    path, text = reported["two-tracks"]
    result = base.transcribe(path)
    assert wer([text], [result]) < 6
    assert (result.warnings, result.turns) == ((), ())
    both = base.transcribe(path, track="all")
    assert wer([text], [both]) < 6
    assert [turn.speaker for turn in both.turns] == ["A", "B"]


@pytest.mark.parametrize(("name", "phrase"), [("lost", "missing"), ("spoilt", "damaged")])
def test_lost_frames(base, reported, name, phrase):
    result = base.transcribe(reported[f"{name}-frames"][0])
    assert result.segments[-1].start == pytest.approx(300.3, abs=0.1)
    assert [phrase in warning for warning in result.warnings] == [True]


def test_single_words_are_heard(base, speech):
    lines = (speech.folder / "word-times.tsv").read_text().splitlines()[1::12]
    clips = (
        join(
            0.25, load_audio(next(speech.folder.glob(f"*/{name}")), float(start), float(end)), 0.25
        )
        for name, _, start, end in (line.split("\t") for line in lines)
    )
    assert [r.text for r in base.transcribe_many(clips, language="en")].count("") <= 1


def test_calls_mixed_down_and_split(base, speech):
    calls = [clip for clip in speech.clips("conversations") if clip.path.name.startswith("call")]
    results = base.transcribe_many((call.path for call in calls), language="en")
    assert wer([call.reference for call in calls], results) < 10.5

    said, heard = [], []
    for call in calls[:3]:
        rows = [
            row.split("\t") for row in call.path.with_suffix(".turns.tsv").read_text().splitlines()
        ]
        segments = base.transcribe(call.path, language="en", split_channels=True).segments
        for role, label in (("agent", "A"), ("caller", "B")):
            said.append(" ".join(row[3] for row in rows if row[2] == role))
            heard.append(" ".join(s.text for s in segments if s.speaker == label))
    assert wer(said, heard) < 12


@pytest.mark.parametrize("exact_window", [False, True])
def test_hesitations_leave_sentences_and_times_whole(base, speech, exact_window):
    result = base.transcribe(
        speech.folder / EARNINGS, word_timestamps=True, exact_window=exact_window
    )
    assert re.search("next year,? this pandemic", result.text)
    assert "work in our presence" in result.text
    timed = {words(word.text): word for segment in result.segments for word in segment.words}
    assert 7.3 <= timed["indirectly"].start < 7.7
    assert 39.8 < timed["meeting"].end < 40.7
    assert not re.search(r"\b(once|we)\n", result.to("srt"))


def test_chinese_in_the_script_that_is_asked_for(base, speech):
    for tag, characters in (("zh-CN", "桥项"), ("zh-TW", "橋項")):
        text = base.transcribe(speech.folder / "multilingual/fleurs-zh-1883.wav", language=tag).text
        assert {*text} & {*"桥项橋項开開"} <= {*characters, "开" if tag == "zh-CN" else "開"}
        assert ("开" if tag == "zh-CN" else "開") in text
