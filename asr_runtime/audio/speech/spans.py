"""Cuts a stream of samples into spans of speech that a model can take one at a time."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from asr_runtime.audio.conditioner import FRAME, FRAME_SECONDS
from asr_runtime.audio.speech.detector import CLEAR_SPEECH, SPEECH_BEGINS
from asr_runtime.support.tensors import SAMPLE_RATE, Flags, Floats, Ints

SPEECH_ENDS = 0.35  # Once speech has begun, it lasts until its probability falls below this.
# The detector misses some words, so sound about as loud as the recent speech needs only this much.
SPEECH_IF_LOUD, LOUD, LEVEL_FRAMES = 0.1, 0.6, 60
# In frames. Soft first and last sounds lie outside what the detector marks, and the models
# make more errors on speech that starts abruptly.
LEAD = 18
SILENT_PEAK = 2.0**-23  # One step of 24-bit audio.
FEWEST_VOICED = 3  # Anything shorter is a click.
# In seconds.
UTTERANCE_PAUSE = 0.5
SPAN_PAUSE = 1.5  # The silence that ends a span.
DETECTOR_LAG = 0.06  # By which the detector's speech outlasts the real one.


@dataclass(frozen=True, kw_only=True)
class Span:
    offset: int  # Of its first sample in the recording.
    samples: Floats
    voiced: Flags  # For each frame.
    clear: Flags
    ends_utterance: bool
    channel: str | None = None  # Its label, if this was taken out of a mix of channels.

    @property
    def start(self) -> float:
        return self.offset / SAMPLE_RATE

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @property
    def end(self) -> float:
        return (self.offset + len(self.samples)) / SAMPLE_RATE

    @property
    def speech_seconds(self) -> float:
        return min(int(self.voiced.sum()) * FRAME_SECONDS, self.seconds)

    @property
    def clear_seconds(self) -> float:
        return int(self.clear.sum()) * FRAME_SECONDS

    @property
    def speech_start(self) -> float:
        lead = int(self.voiced.argmax()) if len(self.voiced) else 0
        return (self.offset + lead * FRAME) / SAMPLE_RATE

    @property
    def speech_end(self) -> float:
        return self.time_at((len(self.voiced) - int(self.voiced[::-1].argmax())) * FRAME_SECONDS)

    @property
    def is_silent(self) -> bool:
        return not len(self.samples) or float(np.ptp(self.samples)) < SILENT_PEAK

    @property
    def pieces(self) -> tuple[Span, ...]:
        """The unbroken stretches of the recording that it holds."""
        return (self,)

    def time_at(self, seconds: float) -> float:
        """The recording's time at that many seconds into the span."""
        return self.start + seconds

    def seconds_at(self, time: float) -> float:
        """The inverse of `time_at`."""
        return time - self.start

    def frame_at(self, time: float) -> int:
        """The frame in which that time of the recording falls."""
        return max(int(self.seconds_at(time) / FRAME_SECONDS + 1e-3), 0)

    def part(self, first: int, last: int) -> Span:
        """Frames first to last, the last excluded."""
        return Span(
            offset=self.offset + first * FRAME,
            samples=self.samples[first * FRAME : last * FRAME],
            voiced=self.voiced[first:last],
            clear=self.clear[first:last],
            ends_utterance=self._pauses_at(last),
            channel=self.channel,
        )

    def during(self, start: float, end: float) -> Span:
        """The frames between those times of the recording, and always one at least."""
        first = min(self.frame_at(start), len(self.voiced) - 1)
        last = len(self.voiced) if end >= self.end else max(self.frame_at(end), first + 1)
        return self if (first, last) == (0, len(self.voiced)) else self.part(first, last)

    def _pauses_at(self, frame: int) -> bool:
        """Whether a cut there falls in a pause that ends an utterance."""
        before, after = np.flatnonzero(self.voiced[:frame]), np.flatnonzero(self.voiced[frame:])
        began = int(before[-1]) + 1 if len(before) else 0
        ends = frame + int(after[0]) if len(after) else len(self.voiced)
        is_long = (ends - began) * FRAME_SECONDS + DETECTOR_LAG >= UTTERANCE_PAUSE
        return is_long or (self.ends_utterance and not len(after))

    def after_silence(self, frames: int) -> Span:
        return replace(
            self,
            offset=self.offset - frames * FRAME,
            samples=np.pad(self.samples, (frames * FRAME, 0), constant_values=self.samples.mean()),
            voiced=np.pad(self.voiced, (frames, 0)),
            clear=np.pad(self.clear, (frames, 0)),
        )

    def halves(self, margin: float = 0.25) -> list[Span]:
        """Cut at the best place that leaves at least this share of the speech on each side."""
        spoken = np.flatnonzero(self.voiced)
        edge = int(len(spoken) * margin)
        if len(spoken) < 2:
            return [self]
        cut = self.best_cut(int(spoken[edge]) + 1, int(spoken[-1 - edge]) + 1)
        return [self.part(0, cut), self.part(cut, len(self.voiced))]

    def best_cut(self, first: int, last: int) -> int:
        """The frame between these two at which a cut is least likely to fall inside a word."""
        pauses = [(max(a, first), min(b, last), b - a) for a, b in runs(~self.voiced)]
        if inside := [pause for pause in pauses if pause[0] < pause[1]]:
            first, last, _ = max(inside, key=lambda pause: (pause[2], pause[0]))
        # A stop consonant is silent too, but for less time than the gap between two words.
        loudness = np.convolve(frame_levels(self.samples), [1, 2, 3, 3, 2, 1], "full")[2:]
        return first + int(loudness[first:last].argmin())


class SpanCutter:
    """Spans never overlap and hold all speech, whatever the sizes of the blocks fed in.

    A silence of `pause` seconds ends a span, and speech without one is cut between the two
    `lengths`, in seconds.
    """

    tail = 8  # Frames kept after the speech.
    shortest_rest = 45  # Frames that a forced cut leaves for the next span.

    def __init__(self, lengths: tuple[float, float], pause: float | None) -> None:
        self._shortest, self._longest = (int(seconds / FRAME_SECONDS) for seconds in lengths)
        self._pause = None if pause is None else max(round(pause / FRAME_SECONDS), 1)
        self.offset = 0  # Of the first sample still held.
        self._samples: Floats = np.empty(0, np.float32)
        self._voiced: list[bool] = []  # Of the frames seen since the offset.
        self._clear: list[bool] = []
        self._speech_end = 0  # The frame after the last voiced one; 0 before there is any.
        self._level = 0.0  # Of the recent clear speech.

    @property
    def position(self) -> int:
        """The number of samples fed so far."""
        return self.offset + len(self._samples)

    @property
    def settled_seconds(self) -> float:
        """Everything before this has been given out as a span or passed over as silence."""
        return self.offset / SAMPLE_RATE

    @property
    def is_idle(self) -> bool:
        return not self._speech_end

    def open_span(self) -> Span | None:
        """The speech that has not been given out yet."""
        span = self._held().part(0, min(self._speech_end + self.tail, len(self._voiced)))
        return span if span.voiced.sum() >= FEWEST_VOICED else None

    def feed(self, samples: Floats, speech: Floats) -> list[Span]:
        """Take whole frames, with the probability of speech in each."""
        self._samples = np.concatenate([self._samples, samples])
        spans = map(self._step, speech.tolist(), frame_levels(samples).tolist())
        return [span for span in spans if span]

    def finish(self) -> list[Span]:
        span = self._close()
        self._drop(len(self._voiced))
        return [span] if span else []

    def _step(self, probability: float, level: float) -> Span | None:
        speaking = bool(self._voiced) and self._voiced[-1]
        is_loud = level > LOUD * self._level > 0
        least = SPEECH_IF_LOUD if is_loud else SPEECH_ENDS if speaking else SPEECH_BEGINS
        self._voiced.append(probability >= least)
        if probability >= CLEAR_SPEECH:
            self._level += (level - self._level) / LEVEL_FRAMES if self._level else level
        self._clear.append(probability >= CLEAR_SPEECH)
        if self._voiced[-1]:
            self._speech_end = len(self._voiced)
        return self._after_frame()

    def _after_frame(self) -> Span | None:
        seen = len(self._voiced)
        if not self._speech_end:
            self._drop(max(seen - LEAD, 0))
        elif seen - self._speech_end == self._pause:
            return self._close()
        elif seen > self._longest:
            return self._cut()
        return None

    def _close(self) -> Span | None:
        end = min(self._speech_end + self.tail, len(self._voiced))
        span = self._held().part(0, end)
        self._drop(end)
        if span.voiced.sum() < FEWEST_VOICED:
            return None
        return replace(span, ends_utterance=True)

    def _cut(self) -> Span:
        held = self._held()
        cut = held.best_cut(self._shortest, self._longest - self.shortest_rest)
        before, after = np.flatnonzero(held.voiced[:cut]), np.flatnonzero(held.voiced[cut:])
        resumes = cut + int(after[0]) if len(after) else len(held.voiced)
        end = min(int(before[-1]) + 1 + self.tail, resumes)
        # Where the pause is too short for both margins, they meet at its quietest point.
        start = resumes - LEAD
        if start < end:
            end = start = min(max(cut, start), end)
        self._drop(start)
        return held.part(0, end)

    def _held(self) -> Span:
        samples = self._samples[: len(self._voiced) * FRAME]
        voiced, clear = np.array(self._voiced, bool), np.array(self._clear, bool)
        return Span(
            offset=self.offset, samples=samples, voiced=voiced, clear=clear, ends_utterance=False
        )

    def _drop(self, frames: int) -> None:
        self.offset += min(frames * FRAME, len(self._samples))
        self._samples = self._samples[frames * FRAME :]
        del self._voiced[:frames], self._clear[:frames]
        self._speech_end = max(self._speech_end - frames, 0)


def runs(flags: Flags) -> list[tuple[int, int]]:
    """The start and end of each stretch of true values."""
    edges: Ints = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def frame_levels(samples: Floats) -> Floats:
    levels: Floats = (
        np.pad(samples, (0, -len(samples) % FRAME), "edge").reshape(-1, FRAME).std(axis=1)
    )
    return levels
