"""Runs inputs through reading, cutting and recognition as one stream, with results in order."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple, TypeAlias, TypeVar

from asr_runtime.audio.inputs import Audio, open_audio
from asr_runtime.audio.segmenter import Segmenter
from asr_runtime.audio.spans import Span, SpanCutter
from asr_runtime.audio.voice import VoiceDetector
from asr_runtime.errors import AudioError, Cancelled
from asr_runtime.pipeline.plan import Plan
from asr_runtime.pipeline.reader import Reader
from asr_runtime.pipeline.recording import Recording
from asr_runtime.tensors import SAMPLE_RATE
from asr_runtime.transcript import Segment

Progress: TypeAlias = Callable[[float, float], object]
Result = TypeVar("Result")

SPAN_PAUSE = 1.5  # Seconds of silence that end a span.
POLL_SECONDS = 0.05


class Update(NamedTuple):
    recording: Recording
    segments: list[Segment]
    finished: bool


class _Stretch(NamedTuple):
    """The next part of an input: a span to recognise, silence that was passed, or the end."""

    seconds: float  # Where it ends.
    span: Span | None = None
    finished: bool = False


class _Abandoned(Exception):
    pass


class Flow:
    """One call's work. It is done on another thread while the caller's thread waits.

    So Ctrl-C and `cancel` take effect at once, and never inside a decoder's callback for more
    bytes, where an exception would be swallowed and pass for the end of the file.
    """

    def __init__(
        self,
        plan: Plan,
        sample_rate: float = SAMPLE_RATE,
        cancel: threading.Event | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._progress = progress
        self._plan = plan
        self._sample_rate = sample_rate
        self._cancel = cancel or threading.Event()
        self._closed = False
        self._reader = Reader(plan, self._check)
        self._worker = ThreadPoolExecutor(1, "asr-runtime")

    def run(self, audios: Iterable[Audio]) -> Generator[Update, None, None]:
        """An input that cannot be read finishes with its `error` set."""
        try:
            for audio in audios:
                yield from self._follow(audio)
        finally:
            self._closed = True
            self._worker.shutdown(wait=False)

    def _follow(self, audio: Audio) -> Iterator[Update]:
        recording = Recording(self._reader)
        stretches = self._stretches(audio, recording)
        try:
            yield Update(recording, [], False)
            finished = False
            while not finished:
                stretch = self._await(lambda: next(stretches))
                finished = stretch.finished
                yield self._recognise(stretch, recording)
        except _Abandoned:
            raise Cancelled(recording.transcript) from None
        finally:
            # In turn, as the worker may still be reading. It takes no more work once Python exits.
            with suppress(RuntimeError):
                wait([self._worker.submit(stretches.close)], POLL_SECONDS)

    def _stretches(self, audio: Audio, recording: Recording) -> Generator[_Stretch, None, None]:
        cutter = SpanCutter(self._plan.model.family.span_seconds, SPAN_PAUSE)
        segmenter = Segmenter(cutter, VoiceDetector() if self._plan.options.vad else None)
        try:
            with open_audio(audio, self._sample_rate, recording.warn) as source:
                recording.expected_seconds = source.seconds
                for block in source.blocks:
                    yield from (_Stretch(span.end, span) for span in segmenter.feed(block))
                    yield _Stretch(segmenter.settled_seconds)
        except AudioError as error:
            recording.error = error
        yield from (_Stretch(span.end, span) for span in segmenter.finish())
        yield _Stretch(segmenter.seconds, finished=True)

    def _recognise(self, stretch: _Stretch, recording: Recording) -> Update:
        span = stretch.span
        segments = recording.add(self._await(lambda: self._reader.read(span))) if span else []
        if stretch.finished:
            segments += recording.finish()
        recording.seconds = max(recording.seconds, stretch.seconds)
        if self._progress and not recording.error:
            # Where a header gives no length, or too short a one, the total grows as it is read.
            expected = 0.0 if stretch.finished else recording.expected_seconds or 0.0
            self._progress(recording.seconds, max(recording.seconds, expected))
        return Update(recording, segments, stretch.finished)

    def _await(self, work: Callable[[], Result]) -> Result:
        self._check()
        future = self._worker.submit(work)
        while not wait([future], POLL_SECONDS).done:
            self._check()
        return future.result()

    def _check(self) -> None:
        if self._closed or self._cancel.is_set():
            raise _Abandoned
