"""Runs inputs through reading, cutting and recognition as one stream, with results in order."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import NamedTuple, TypeAlias

from asr_runtime.audio.inputs import Audio
from asr_runtime.errors import Cancelled
from asr_runtime.pipeline.intake import Intake, Stretch
from asr_runtime.pipeline.plan import Plan
from asr_runtime.pipeline.reader import Reader
from asr_runtime.pipeline.recording import Recording
from asr_runtime.tensors import SAMPLE_RATE
from asr_runtime.transcript import Segment

Progress: TypeAlias = Callable[[float, float], object]

POLL_SECONDS = 0.05


class Update(NamedTuple):
    recording: Recording
    segments: list[Segment]
    finished: bool


class _Abandoned(Exception):
    pass


class Flow:
    """One call's work. It is done on other threads while the caller's thread waits.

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

    def run(self, audios: Iterable[Audio]) -> Generator[Update, None, None]:
        """Each input begins with an empty update. One that cannot be read ends with `error` set."""
        reader = Reader(self._plan, self._check)
        recording = Recording(reader)
        with closing(Intake(audios, self._sample_rate, reader)) as intake:
            try:
                while not intake.is_spent:
                    self._check()
                    if not (stretch := intake.take()):
                        intake.changed.wait(POLL_SECONDS)
                        continue
                    recording = stretch.recording
                    yield self._record(stretch)
                    if stretch.finished:
                        recording = Recording(reader)
            except _Abandoned:
                raise Cancelled(recording.transcript) from None
            finally:
                self._closed = True

    def _record(self, stretch: Stretch) -> Update:
        recording = stretch.recording
        if stretch.seconds is None:
            return Update(recording, [], False)
        recording.error = stretch.error
        for warning in stretch.warnings:
            recording.warn(warning)
        segments = recording.add(stretch.heard.result()) if stretch.heard else []
        if stretch.finished:
            segments += recording.finish()
        recording.seconds = max(recording.seconds, stretch.seconds)
        if self._progress and not recording.error:
            # Where a header gives no length, or too short a one, the total grows as it is read.
            expected = 0.0 if stretch.finished else recording.expected_seconds or 0.0
            self._progress(recording.seconds, max(recording.seconds, expected))
        return Update(recording, segments, stretch.finished)

    def _check(self) -> None:
        if self._closed or self._cancel.is_set():
            raise _Abandoned
