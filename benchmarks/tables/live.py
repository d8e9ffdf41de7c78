"""Plays recordings to a stream at real-time pace, and reports how late words and finals come.

Every word is timed, from its end in the same model's transcript of the whole file.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from statistics import median
from typing import NamedTuple

import numpy as np

from asr_runtime import Partial, Recognizer, Segment, Word
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks.data import corpus
from benchmarks.tables import Rows

MODELS = ("auto", "whisper-base", "moonshine-tiny")
BLOCK = 512  # As a microphone delivers it.
PAUSE = 0.5


class Shown(NamedTuple):
    at: float
    event: Partial | Segment


@dataclass
class Delays:
    first: list[float] = field(default_factory=list)
    stable: list[float] = field(default_factory=list)
    final: list[float] = field(default_factory=list)  # After the pause has passed.

    def add(self, shown: Sequence[Shown], reference: Sequence[Word], audio: Floats) -> None:
        said, times = [], []
        for partials, at, finals in _runs(shown):
            words = _bare(" ".join(final.text for final in finals))
            first, stable = [at] * len(words), [at] * len(words)
            for when, partial in reversed(partials):
                for index in _matched(_bare(partial.stable + partial.tentative), words).values():
                    first[index] = when
                for index in _matched(_bare(partial.stable), words).values():
                    stable[index] = when
            said += words
            times += zip(first, stable, strict=True)
        for ours, theirs in _matched(said, [corpus.bare(w.text) for w in reference]).items():
            self.first.append(times[ours][0] - reference[theirs].end)
            self.stable.append(times[ours][1] - reference[theirs].end)
        self.final += [
            at - PAUSE - _end_of_sound(event, audio)
            for at, event in shown
            if isinstance(event, Segment) and event.text and event.ends_utterance
        ]


def play(recognizer: Recognizer, audio: Floats) -> list[Shown]:
    """As in listen(), each call gets all that is waiting. The clock skips the idle time."""
    shown, fed, now = [], 0, 0.0
    with recognizer.stream(language="en", pause=PAUSE) as stream:
        while fed < len(audio):
            due = max(int(now * SAMPLE_RATE) // BLOCK * BLOCK, fed + BLOCK)
            now, began = max(now, due / SAMPLE_RATE), time.perf_counter()
            events, fed = stream.feed(audio[fed:due]), due
            events += stream.finish() if fed >= len(audio) else []
            now += time.perf_counter() - began
            shown += [Shown(now, event) for event in events]
    return shown


def measure() -> Rows:
    yield "", "A word shows", "It is stable", "The final, after the pause", "WER", "A file's WER"
    clips = corpus.utterances("conversations")
    for model in MODELS:
        delays, live, whole = Delays(), [], []
        with Recognizer(corpus.model_source(model)) as recognizer:
            for clip in clips:
                result = recognizer.transcribe(clip.samples, language="en", word_timestamps=True)
                shown = play(recognizer, clip.samples)
                delays.add(shown, [w for part in result.segments for w in part.words], clip.samples)
                live.append(" ".join(each.text for _, each in shown if isinstance(each, Segment)))
                whole.append(result.text)
        seconds = (f"{median(each):.2f}" for each in (delays.first, delays.stable, delays.final))
        rates = (f"{corpus.word_error_rate(clips, texts):.1f}" for texts in (live, whole))
        yield model, *seconds, *rates


def _runs(
    shown: Sequence[Shown],
) -> Iterator[tuple[list[tuple[float, Partial]], float, list[Segment]]]:
    partials: list[tuple[float, Partial]] = []
    finals: list[Segment] = []
    for (at, event), following in zip(shown, [*shown[1:], None], strict=True):
        if isinstance(event, Partial):
            partials.append((at, event))
            continue
        finals.append(event)
        if not following or isinstance(following.event, Partial) or following.at > at + 0.01:
            yield partials, at, finals
            partials, finals = [], []


def _end_of_sound(segment: Segment, audio: Floats) -> float:
    """Its last 10 ms within 30 dB of its loudest, whatever the detector says."""
    start, end = round(segment.start * 100), min(round(segment.end * 100) + 10, len(audio) // 160)
    levels = audio[start * 160 : end * 160].reshape(-1, 160).std(axis=1)
    return (start + int(np.flatnonzero(levels > levels.max() / 31.6)[-1]) + 1) / 100


def _bare(text: str) -> list[str]:
    return [corpus.bare(word) for word in text.split()]


def _matched(ours: list[str], theirs: list[str]) -> dict[int, int]:
    blocks = SequenceMatcher(None, ours, theirs, False).get_matching_blocks()
    return {a + step: b + step for a, b, size in blocks for step in range(size)}
