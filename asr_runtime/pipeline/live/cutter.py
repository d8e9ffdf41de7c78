"""Cuts live speech as early as it sensibly can, so that its finals come soon."""

from dataclasses import replace

import numpy as np

from asr_runtime.audio.conditioner import FRAME_SECONDS
from asr_runtime.audio.speech.spans import DETECTOR_LAG, Span, SpanCutter

# The gap between words that is enough for a cut shrinks as the span grows: seconds of each.
SPAN_LENGTHS = (5.0, 8.0, 12.0)
GAP_LENGTHS = (0.4, 0.16, 0.03)
FORCED_CUT = (12.0, 15.0)
PAUSED_FRAMES = 7  # Most shorter silences lie within a sentence.
DECODING_FRAMES = 7  # That a final should get before even a short pause is over.


class LiveCutter(SpanCutter):
    """The span that ends an utterance may be empty, if all of its speech has been given out."""

    tail = 5  # Short, so that a final can be decoded early in the pause.
    shortest_rest = 8

    def __init__(self, pause: float) -> None:
        super().__init__(FORCED_CUT, pause - DETECTOR_LAG)
        self._silent = 0  # Frames since the last voiced one.
        self._in_utterance = False

    @property
    def is_paused(self) -> bool:
        """Whether the open span is what the final will be, unless the speech goes on."""
        sooner = max((self._pause or 0) - DECODING_FRAMES, self.tail)
        return self._silent >= min(PAUSED_FRAMES, sooner)

    @property
    def silent_until(self) -> float:
        """Since the last span. The sound that ends this silence may yet prove to be a click."""
        frames = self._voiced.index(True) if self._speech_end else len(self._voiced)
        return self.settled_seconds + frames * FRAME_SECONDS

    @property
    def is_idle(self) -> bool:
        return super().is_idle and not self._in_utterance

    def finish(self) -> list[Span]:
        span = self._end_utterance()
        self._drop(len(self._voiced))
        return [span] if span else []

    def _after_frame(self) -> Span | None:
        gap, self._silent = self._silent, 0 if self._voiced[-1] else self._silent + 1
        if self._silent == self._pause:
            return self._end_utterance()
        if not self._speech_end:
            return super()._after_frame()
        span = None
        is_too_long = len(self._voiced) > self._longest
        if self._silent:
            span = self._close() if is_too_long else None
        elif self._is_time_to_cut(gap):
            end = len(self._voiced) - 1 - gap + (self.tail if gap > self.tail else gap // 2)
            span = self._held().part(0, end)
            self._drop(end)
        elif is_too_long:
            span = self._cut()
        self._in_utterance |= span is not None
        return span and replace(span, ends_utterance=False)

    def _is_time_to_cut(self, gap: int) -> bool:
        """Asked when speech resumes, for only then is the gap known not to end the utterance."""
        seconds = (len(self._voiced) - 1 - gap) * FRAME_SECONDS
        enough = np.interp(seconds, SPAN_LENGTHS, GAP_LENGTHS, left=np.inf) if gap else np.inf
        return bool(gap * FRAME_SECONDS >= enough)

    def _end_utterance(self) -> Span | None:
        span = self._close() if self._speech_end else None
        if span is None and self._in_utterance:
            span = replace(self._held().part(0, 0), ends_utterance=True)
        self._in_utterance = False
        return span
