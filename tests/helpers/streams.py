"""Plays audio into a Stream."""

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
