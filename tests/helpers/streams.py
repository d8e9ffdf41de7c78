"""Plays audio into a Stream."""

from itertools import pairwise

import pytest

from asr_runtime import Partial, Segment
from helpers.audio import RATE
from helpers.scoring import words


def play(stream, audio, size=1600):
    """Each event with the time at which it came."""
    timed = []
    for at in range(0, len(audio), size):
        events = stream.feed(audio[at : at + size])
        assert not any(isinstance(event, Partial) for event in events[:-1])
        timed += [((at + size) / RATE, event) for event in events]
    return timed + [(len(audio) / RATE, event) for event in stream.finish()]


def finals(timed):
    return [event for _, event in timed if isinstance(event, Segment)]


def said(timed):
    return words(" ".join(segment.text for segment in finals(timed)))


def assert_partials_grow_into_finals(recognizer, audio, spoken):
    timed = play(recognizer.stream(word_timestamps=True), audio, 512)
    arrivals = [(at, event) for at, event in timed if isinstance(event, Segment)]
    for (at, segment), (text, begin, end) in zip(arrivals, spoken, strict=True):
        assert (words(segment.text), segment.ends_utterance) == (words(text), True)
        assert (segment.start, segment.end) == pytest.approx((begin, end), abs=0.2)
        assert "".join(word.text for word in segment.words) == segment.text
        assert at - end == pytest.approx(0.5, abs=0.1)

    assert len(timed) - 3 >= 2.5 * sum(end - begin for _, begin, end in spoken)
    for (_, before), (_, after) in pairwise(timed):
        if isinstance(before, Partial) and isinstance(after, Partial):
            assert after.stable.startswith(before.stable)
            assert not after.stable or after.tentative[:1] in ("", " ")
        elif isinstance(before, Partial):
            assert words(before.stable + before.tentative) == words(after.text)
    assert max(len(e.stable.split()) for _, e in timed if isinstance(e, Partial)) >= 3
