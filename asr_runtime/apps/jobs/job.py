"""One input's way through a run: where it starts, and what is saved of it."""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from asr_runtime.apps.jobs.inputs import STANDARD_INPUT, Input
from asr_runtime.apps.jobs.outputs import OutputFolder
from asr_runtime.apps.jobs.recordings import Recording
from asr_runtime.apps.jobs.reruns import Outputs
from asr_runtime.apps.jobs.resuming import Progress, Seam
from asr_runtime.apps.jobs.settings import Settings
from asr_runtime.audio.reading.inputs import Audio
from asr_runtime.errors import AsrError, AudioError
from asr_runtime.options import Options
from asr_runtime.pipeline.transcriber import Transcription, Update
from asr_runtime.transcript import Segment, Transcript

SAVING_SECONDS = 20.0  # Of work, which is all that a power cut or SIGKILL costs.


class SeamMismatch(Exception):
    """What a resumed input begins with is not what the earlier run heard there."""


class Job:
    def __init__(
        self, item: Input, options: Options, folder: OutputFolder | None, settings: Settings
    ) -> None:
        self.path = item.path
        self.file = None if item.path == STANDARD_INPUT else item.path
        self.recording = Recording(self.file)
        self._options = options
        self._outputs = folder and Outputs(folder, item.stem, self.recording, settings)
        self._progress = self._outputs and Progress(self._outputs, options)
        self._seam: Seam | None = None
        self._settled: list[Segment] = []

    @property
    def start(self) -> float:
        return self._seam.head.duration if self._seam else self._options.start

    @property
    def written(self) -> list[Path]:
        return self._outputs.written if self._outputs else []

    def is_due(self, say: Callable[[str], None]) -> bool:
        if not (self._outputs and self._progress):
            return True
        if is_due := self._outputs.is_due():
            self._seam = self._progress.load()
        else:
            self._progress.clear()
        self.tell(say)
        return is_due

    def tell(self, say: Callable[[str], None]) -> None:
        while self._outputs and self._outputs.notes:
            say(self._outputs.notes.pop(0))

    def audio(self) -> Audio:
        if not self._seam:  # It may have changed while it waited, which does no harm.
            self.recording.look_again()
        return self.file or sys.stdin.buffer

    def start_again(self) -> None:
        self._seam = None
        if self._outputs and self._progress:
            self._outputs.lacking.clear()
            self._progress.clear()

    def follow(self, transcription: Transcription) -> Iterator[Update]:
        """Its updates, with an earlier run's segments before the first new one."""
        if self._outputs:
            _ = self.recording.digest  # Now, so that Ctrl-C need not wait for it.
        saved = time.monotonic()
        for update in self._from_seam(transcription, self._seam) if self._seam else transcription:
            # What comes with an error has no `done`, and speech before it may be missing.
            self._settled += update.segments if update.done and self._progress else ()
            if time.monotonic() - saved >= SAVING_SECONDS:
                self._save_progress(transcription)
                saved = time.monotonic()
            yield update

    def transcript(self, transcription: Transcription, *, finished: bool) -> Transcript | None:
        """None where it stopped before there was anything new."""
        whole = replace(self._whole(transcription), source=self.recording.name_from(None))
        if finished or (whole.segments and transcription.is_over):
            return whole
        if not whole.segments or (self._seam and not self._settled):
            return None
        start, end = self._options.start, whole.duration
        done = f"{start:.1f} to {end:.1f} s" if start else f"the first {end:.1f} s"
        note = f"unfinished: only {done} were transcribed"
        return replace(whole, warnings=(*whole.warnings, note))

    def save(
        self, transcription: Transcription, transcript: Transcript | None, *, finished: bool
    ) -> list[str]:
        """Gives what went wrong."""
        if not (transcript and self._outputs and self._progress):
            return []
        errors = []
        self._outputs.lacking |= transcription.shortfalls.lacking
        if self.recording.was_rewritten():
            errors.append(f"{self.path} changed while it was read; run this again once it is whole")
        try:
            self._outputs.write(transcript, finished=finished)
        except AsrError as error:
            errors.append(str(error))
        if finished and not errors:
            self._progress.clear()
        else:
            self._save_progress(transcription)
        if finished and self._outputs.is_displaced and not errors:
            errors.append(f"{self._outputs.base} appeared during the run, and was left as it is")
        self._settled.clear()  # A batch holds every job to its end.
        self._seam = None
        return errors

    def _from_seam(self, transcription: Transcription, seam: Seam) -> Iterator[Update]:
        updates = iter(transcription)
        try:
            while (update := next(updates, None)) and not update.segments:
                yield update
        except AudioError as error:
            raise SeamMismatch from error
        if not (update and seam.fits(update.segments[0])):
            raise SeamMismatch
        yield replace(update, segments=(*seam.head.segments, *update.segments))
        yield from updates

    def _whole(self, transcription: Transcription) -> Transcript:
        transcript = transcription.transcript
        return self._seam.joined(transcript) if self._seam else transcript

    def _save_progress(self, transcription: Transcription) -> None:
        if not (self._outputs and self._progress and self._progress.is_kept):
            return
        self._outputs.lacking |= transcription.shortfalls.lacking
        # A run that resumed after speech that could not be written would pass for a success.
        if not (self.recording.was_rewritten() or transcription.shortfalls.is_failure):
            self._progress.save(replace(self._whole(transcription), segments=tuple(self._settled)))
