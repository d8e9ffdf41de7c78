"""Real models' cuts, segments and word times."""

import re
from itertools import pairwise

import numpy as np
import pytest
import soxr
from helpers.audio import RATE, join, read
from helpers.scoring import words
from helpers.speech import SAMPLE_WORDS, SENTENCES, say, sentences

from asr_runtime import Recognizer


@pytest.mark.parametrize("shift", [0, 0.1, 0.2, 0.3])
def test_counting_without_a_pause_gives_every_number_once(base, shift):
    numbers = list(range(21, 100))
    audio = join(
        shift, *(say(", ".join(map(str, numbers[at : at + 5])), 0.9) for at in range(0, 79, 5))
    )
    assert len(audio) > 60 * RATE
    text = base.transcribe(audio, language="en").text
    assert [int(number) for number in re.findall(r"\d\d", words(text))] == numbers


def test_times_lie_on_the_speech(recognizer):
    for vad in (True, False):
        one, two = say(SENTENCES[0]), say(SENTENCES[1])
        result = recognizer.transcribe(join(7, one, 12, two, 1), vad=vad, word_timestamps=True)
        edges = np.cumsum([7, len(one) / RATE, 12, len(two) / RATE])
        assert [t for s in result.segments for t in (s.start, s.end)] == pytest.approx(
            edges, abs=0.2
        )
        for segment in result.segments:
            assert "".join(word.text for word in segment.words) == segment.text
            assert all(
                word.start < word.end and 0 < word.probability <= 1 for word in segment.words
            )
            assert all(a.end <= b.start and b.text[0] == " " for a, b in pairwise(segment.words))


@pytest.mark.parametrize(
    ("name", "contract"), [("whisper-base", "cpu"), ("moonshine", "cpu"), ("moonshine", "growing")]
)
def test_segments_are_sentences(graphs, name, contract):
    audio, spoken = sentences(5)
    segments = Recognizer(**graphs(name, contract, "int8")).transcribe(audio).segments
    assert [words(segment.text) for segment in segments] == [words(text) for text, _, _ in spoken]
    for segment, (_, start, end) in zip(segments, spoken, strict=True):
        assert (segment.start, segment.end) == pytest.approx((start, end), abs=0.2)


def test_word_times_agree_with_a_forced_aligner(recognizer, speech):
    lines = (speech.folder / "word-times.tsv").read_text().splitlines()[1:]
    errors = []
    for name, word, start, end in (line.split("\t") for line in lines[::20]):
        result = recognizer.transcribe(next(speech.folder.glob(f"*/{name}")), word_timestamps=True)
        found = [w for s in result.segments for w in s.words if words(w.text) == words(word)]
        if len(found) == 1:
            errors += [abs(found[0].start - float(start)), abs(found[0].end - float(end))]
    assert len(errors) > 50
    assert np.median(errors) <= 0.08
    assert np.mean(np.array(errors) <= 0.2) >= 0.9


def test_words_in_a_script_without_spaces(base, speech):
    result = base.transcribe(
        speech.folder / "multilingual/fleurs-ja-1837.wav", word_timestamps=True
    )
    found = [word for segment in result.segments for word in segment.words]
    assert len(found) > 20
    assert max(word.end - word.start for word in found) < 2
    assert all("".join(w.text for w in s.words) == s.text for s in result.segments)
    assert "\ufffd" not in result.text


def test_quiet_speech_is_kept(recognizer, sample, speech):
    loud = say(SENTENCES[0])
    music = read(speech.folder / "nonspeech/music-vibe-ace.ogg")[: 10 * RATE]
    for audio in (
        join(loud, 0.5, sample * 10 ** (-35 / 20), 0.5, loud),
        join(loud, 3, sample * 10 ** (-35 / 20), 3, loud),
        sample * 0.01,
        join(4, sample, 6)[: len(music)] + music * 0.5 * sample.std() / music.std(),
    ):
        assert SAMPLE_WORDS in words(recognizer.transcribe(audio))


def test_times_do_not_drift_over_an_hour(tiny):
    speech = soxr.resample(say(SENTENCES[0]), RATE, 44_100)
    audio = np.zeros(3610 * 44_100, np.int16)
    audio[3600 * 44_100 :][: len(speech)] = speech * 2**15
    (segment,) = tiny.transcribe(audio, sample_rate=44_100).segments
    assert (segment.start, segment.end) == pytest.approx(
        (3600, 3600 + len(speech) / 44_100), abs=0.2
    )
