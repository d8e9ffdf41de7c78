"""Runs inputs through reading, cutting and recognition as one stream, with results in order."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import NamedTuple, TypeAlias

from asr_runtime.audio.inputs import Audio, open_audio
from asr_runtime.audio.segmenter import Segmenter
from asr_runtime.audio.spans import Span, SpanCutter
from asr_runtime.audio.voice import VoiceDetector
from asr_runtime.errors import AudioError, Cancelled
from asr_runtime.pipeline.plan import Plan
from asr_runtime.pipeline.reader import Heard, Reader
from asr_runtime.pipeline.recording import Recording
from asr_runtime.tensors import SAMPLE_RATE
from asr_runtime.transcript import Segment

Progress: TypeAlias = Callable[[float, float], object]

SPAN_PAUSE = 1.5  # Seconds of silence that end a span.
POLL_SECONDS = 0.05


class Update(NamedTuple):
    recording: Recording
    segments: list[Segment]
    finished: bool


class _Task(NamedTuple):
    """One stretch of an input: a span being recognised, silence that was passed, or the end."""

    recording: Recording
    seconds: float
    heard: Future[list[Heard]] | None = None
    finished: bool = False


class _Abandoned(Exception):
    pass


class Flow:
    """One call's work. Spans are recognised on other threads, so the caller's can stop at once."""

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
        self._workers = ThreadPoolExecutor(1, "asr-runtime")

    def run(self, audios: Iterable[Audio]) -> Generator[Update, None, None]:
        """An input that cannot be read finishes with its `error` set."""
        try:
            with closing(self._tasks(audios)) as tasks:
                for task in tasks:
                    yield self._complete(task)
        finally:
            self._closed = True
            self._workers.shutdown(wait=False, cancel_futures=True)

    def _tasks(self, audios: Iterable[Audio]) -> Generator[_Task, None, None]:
        for audio in audios:
            recording = Recording(self._reader)
            detector = VoiceDetector() if self._plan.options.vad else None
            segmenter = Segmenter(
                SpanCutter(self._plan.model.family.span_seconds, SPAN_PAUSE), detector
            )
            try:
                with open_audio(audio, self._sample_rate, recording.warn) as source:
                    recording.expected_seconds = source.seconds
                    yield _Task(recording, 0.0)
                    for block in source.blocks:
                        yield from self._submit(recording, segmenter.feed(block))
                        yield _Task(recording, segmenter.settled_seconds)
            except AudioError as error:
                recording.error = error
            yield from self._submit(recording, segmenter.finish())
            yield _Task(recording, segmenter.seconds, finished=True)

    def _submit(self, recording: Recording, spans: list[Span]) -> Iterator[_Task]:
        for span in spans:
            yield _Task(recording, span.end, self._workers.submit(self._reader.read, span))

    def _complete(self, task: _Task) -> Update:
        recording = task.recording
        try:
            self._check()
            segments = recording.add(self._result(task.heard)) if task.heard else []
            if task.finished:
                segments += recording.finish()
        except _Abandoned:
            raise Cancelled(recording.transcript) from None
        recording.seconds = max(recording.seconds, task.seconds)
        if self._progress and not recording.error:
            # Where a header gives no length, or too short a one, the total grows as it is read.
            expected = 0.0 if task.finished else recording.expected_seconds or 0.0
            self._progress(recording.seconds, max(recording.seconds, expected))
        return Update(recording, segments, task.finished)

    def _result(self, future: Future[list[Heard]]) -> list[Heard]:
        while not wait([future], POLL_SECONDS).done:
            self._check()
        return future.result()

    def _check(self) -> None:
        if self._closed or self._cancel.is_set():
            raise _Abandoned
