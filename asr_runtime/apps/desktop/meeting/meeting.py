"""Captions for a recording, and its transcript.

The file is transcribed while it is written, in the time that the captions leave. So the result is
that of any other file, and only its last seconds are left to do when the meeting ends.
"""

import logging
import threading
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from typing import IO, cast

from asr_runtime.apps.desktop.meeting.flac import GrowingFlac
from asr_runtime.apps.desktop.meeting.recording import LiveRecording
from asr_runtime.errors import OptionError
from asr_runtime.options import Options
from asr_runtime.pipeline.live.listener import Listener
from asr_runtime.pipeline.live.stream import Stream
from asr_runtime.pipeline.transcriber import Transcriber
from asr_runtime.transcript import Transcript

log = logging.getLogger("asr_runtime")


class Meeting:
    def __init__(
        self, recording: LiveRecording, transcriber: Transcriber, options: Options
    ) -> None:
        self._recording, self._transcriber = recording, transcriber
        self._options = options.updated(diarize=True)
        self._transcript: Future[Transcript] = Future()
        self._is_ready = threading.Event()
        self._file = GrowingFlac(recording.path, recording.is_complete)
        self.seconds_done = 0.0
        threading.Thread(target=self._follow, name="asr-runtime-meeting", daemon=True).start()

    def listen(self, *, partials: bool) -> Listener:
        """It may have to download the models first."""
        try:
            self._options = self._with_usable_voices()
            options = replace(self._options, split_channels=True, speakers=None, partials=partials)
            return Listener(self._recording, Stream(self._transcriber, options, hurries=True))
        finally:
            self._is_ready.set()

    def transcript(self, wait: float) -> Transcript | None:
        """After `listen`. None if it is not finished in that many seconds."""
        try:
            return self._transcript.result(wait)
        except TimeoutError:
            return None

    def _with_usable_voices(self) -> Options:
        """A bad sample is found only once the meeting has begun, and must not cost its text."""
        voices = {}
        for name, sample in self._options.voices.items():
            try:
                self._transcriber.live_speakers(replace(self._options, voices={name: sample}))
                voices[name] = sample
            except OptionError as error:
                log.warning("%s. They get a letter for now", error)
        return replace(self._options, voices=voices)

    def _follow(self) -> None:
        self._is_ready.wait()  # Captions come first, and nothing is downloaded twice.
        try:
            self._transcript.set_result(self._transcribe())
        except Exception as error:
            self._transcript.set_exception(error)

    def _transcribe(self) -> Transcript:
        with self._file as file:
            inputs = [cast(IO[bytes], file)]
            with closing(self._transcriber.transcribe(inputs, self._options)) as transcriptions:
                for update in (transcription := next(transcriptions)):
                    self.seconds_done = update.done
            return replace(transcription.transcript, source_digest=file.digest())
