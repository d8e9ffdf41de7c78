"""Cuts each span of live speech into phrases as it ends, where a file waits for later windows.

The windows end with the span, and reach back over earlier spans without the pauses between them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from asr_runtime.audio.speech.spans import Span
from asr_runtime.pipeline.speakers.phrases import Phrase, PhraseCutter, with_voice
from asr_runtime.pipeline.speakers.segmentation import FRAME_SECONDS, HOP, WINDOW
from asr_runtime.pipeline.speakers.windows import STEP, Window
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

Network = Callable[[Floats], Floats]

CONTEXT = 2 * STEP  # Samples before a span, that its first window should have.


class _Heard(NamedTuple):
    span: Span
    windows: list[Window]  # Their frames count from the start of all the speech.
    phrases: list[Phrase]


class LivePhrases:
    def __init__(self, segment: Network, embed: Network) -> None:
        self._segment, self._embed = segment, embed
        self._earlier: Floats = np.empty(0, np.float32)  # Whole frames of the latest speech.
        self._frames = 0  # Of all the speech.
        self._recent: list[tuple[Phrase, int, int]] = []  # With their frames in that.
        self._latest: _Heard | None = None

    def anticipate(self, span: Span) -> _Heard:
        """Does the work of `add`, in case the span ends here."""
        known = self._latest
        if not known or (known.span.start, known.span.end) != (span.start, span.end):
            known = self._latest = self._hear(span)
        return known

    def add(self, span: Span) -> list[Phrase]:
        _, windows, phrases = self.anticipate(span)
        # A window that hears an earlier phrase again links it to the new ones.
        for phrase, first, last in self._recent:
            for window in windows:
                own = window.activity[max(first - window.first, 0) : max(last - window.first, 0)]
                if own.any():
                    phrase.local[window.first] = own.sum(axis=0) * FRAME_SECONDS

        def frame(seconds: float) -> int:
            return self._frames + round((seconds - span.start) / FRAME_SECONDS)

        self._recent += [(phrase, frame(phrase.start), frame(phrase.end)) for phrase in phrases]
        self._frames += len(span.samples) // HOP
        self._earlier = self._joined(span)[-(WINDOW // HOP) * HOP :]
        self._recent = [each for each in self._recent if each[2] > self._frames - WINDOW // HOP]
        return phrases

    def _joined(self, span: Span) -> Floats:
        return np.concatenate([self._earlier, span.samples[: len(span.samples) // HOP * HOP]])

    def _hear(self, span: Span) -> _Heard:
        samples, before = self._joined(span), len(self._earlier)
        starts = [max(len(samples) - WINDOW // HOP * HOP, 0)]
        while starts[0] > max(before - CONTEXT, 0):
            starts.insert(0, max(starts[0] - STEP, 0))
        cutter, windows = PhraseCutter((before - starts[0]) // HOP), []
        cut: list[tuple[Phrase, Floats]] = []
        for start in starts:
            sound = samples[start : start + WINDOW]
            window = Window((start - starts[0]) // HOP, sound, self._segment(sound))
            cut += cutter.feed(window)
            windows.append(window._replace(first=self._frames + (start - before) // HOP))
        shift = span.start - (before - starts[0]) / SAMPLE_RATE
        phrases = [
            with_voice(phrase, sound, self._embed)._replace(
                start=round(phrase.start + shift, 3),
                end=round(phrase.end + shift, 3),
                local={windows[0].first + at: each for at, each in phrase.local.items()},
            )
            for phrase, sound in [*cut, *cutter.finish()]
        ]
        return _Heard(span, windows, phrases)
