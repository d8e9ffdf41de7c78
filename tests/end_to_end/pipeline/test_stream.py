"""Live audio through real models."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
import soxr
from helpers.audio import RATE, join, noise, read
from helpers.scoring import wer
from helpers.speech import SENTENCES, say, sentences
from helpers.streams import assert_partials_grow_into_finals, finals, play, said

from asr_runtime import Segment


def test_partials_grow_into_finals_at_each_pause(recognizer):
    assert_partials_grow_into_finals(recognizer, *sentences(3, gap=1))


def test_push_to_talk_gives_the_text_of_the_file(recognizer, speech):
    (call,) = speech.folder.glob("spontaneous/earnings*")
    audio = read(call)[: 40 * RATE]
    timed = play(recognizer.stream(pause=None, language="en"), audio, 2 * RATE)
    live = " ".join(segment.text for segment in finals(timed) if segment.text)
    assert live == recognizer.transcribe(audio, language="en").text


def test_language_and_hotwords_apply(base, speech):
    german = read(speech.folder / "multilingual/fleurs-de-004.ogg")
    timed = play(base.stream(), join(german, 1, say("Okay.")), 8000)
    assert {segment.language for segment in finals(timed)} == {"de"}
    timed = play(base.stream(hotwords="Kathryn"), say("We met Katherine at the station."), 8000)
    assert "kathryn" in said(timed)


@pytest.mark.parametrize("seed", range(4))
def test_finals_do_not_depend_on_block_size(tiny, seed):
    random = np.random.default_rng(seed)
    rate = [16_000, 44_100][seed % 2]
    audio = soxr.resample(sentences(5, gap=[0.1, 0.7][seed // 2])[0], RATE, rate)
    results = []
    for cuts in (0, 7, 40):
        stream = tiny.stream(sample_rate=rate, language="en", word_timestamps=True)
        blocks = np.split(audio, np.sort(random.integers(len(audio), size=cuts)))
        events = [event for block in blocks for event in stream.feed(block)] + stream.finish()
        results.append([event for event in events if isinstance(event, Segment)])
    assert results[0]
    assert results[0] == results[1] == results[2]


def test_streams_share_a_recognizer_and_repeat_exactly(tiny):
    clips = [say(text) for text in SENTENCES[:3]]
    alone = [play(tiny.stream(), clip) for clip in clips]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda clip: play(tiny.stream(), clip), clips)) == alone


def test_speech_without_pauses_is_finalised_piece_by_piece(moonshine):
    audio, spoken = sentences(70, gap=0.05)
    stream = moonshine.stream()
    assert stream.feed(noise(45, 0.02)) == []
    timed = play(stream, audio, 2 * RATE)
    assert wer([" ".join(text for text, _, _ in spoken)], [said(timed)]) < 4
    assert max(45 + at - event.start for at, event in timed) < 18
    assert [segment.ends_utterance for segment in finals(timed)][:-1].count(True) == 0
    assert all(a.end <= b.start for a, b in pairwise(finals(timed)))
