"""One input's way through a run: what it resumes from, and what is saved of it."""

import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from asr_runtime.apps.jobs.inputs import STANDARD_INPUT, Input
from asr_runtime.apps.jobs.locks import OutputLock
from asr_runtime.apps.jobs.outputs import OutputFolder
from asr_runtime.apps.jobs.recordings import Recording
from asr_runtime.apps.jobs.reruns import Outputs
from asr_runtime.apps.jobs.resuming import Checkpoint
from asr_runtime.apps.jobs.settings import Settings
from asr_runtime.audio.reading.inputs import Audio
from asr_runtime.errors import AsrError
from asr_runtime.options import Options
from asr_runtime.pipeline.transcriber import Resumable
from asr_runtime.pipeline.transcription import Transcription, Update
from asr_runtime.transcript import Transcript

SAVING_SECONDS = 20.0  # Of work, which is all that a power cut or SIGKILL costs.
SAVING_SHARE = 0.01  # Of the time, at most. Saving takes longer as a recording goes on.


@dataclass
class Outcome:
    transcript: Transcript | None = None  # None if it stopped before there was any text.
    is_finished: bool = False
    written: list[Path] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class Job:
    def __init__(
        self, item: Input, options: Options, folder: OutputFolder | None, settings: Settings
    ) -> None:
        self.path, self._options = item.path, options
        self.file = None if item.path == STANDARD_INPUT else item.path
        self.recording = Recording(self.file)
        self._outputs = folder and Outputs(folder, item.stem, self.recording, settings)
        self.notes = self._outputs.notes if self._outputs else []  # For the user.
        self._lock = (
            OutputLock(folder.folder / item.stem) if folder and not folder.file_name else None
        )
        self._checkpoint: Checkpoint | None = None
        self._was_begun = False

    @property
    def resumes_at(self) -> float:
        return self._checkpoint.seconds if self._checkpoint else 0.0

    @property
    def is_new(self) -> bool:
        """Whether none of its outputs is there."""
        return not (self._outputs and any(map(os.path.exists, self._outputs.paths.values())))

    def claim(self, *, waits: bool = False) -> bool:
        """False if another run has it."""
        return not self._lock or self._lock.acquire(waits=waits)

    def close(self) -> None:
        self._checkpoint = None  # A batch holds every job to its end.
        if self._lock:
            self._lock.release(leaves_file=not (self._was_begun and self.is_new))

    def is_due(self) -> bool:
        self.recording.look_again()
        if not self._outputs or self._outputs.is_due():
            return True
        Checkpoint(self._outputs, self._options).clear()
        return False

    def audio(self) -> Audio | Resumable:
        self._was_begun = True
        if not (self._outputs and self.file and self.recording.digest):
            return self.file or sys.stdin.buffer
        self._checkpoint = checkpoint = Checkpoint(self._outputs, self._options)
        return Resumable(self.file, checkpoint.answers, checkpoint.head.duration)

    def follow(self, transcription: Transcription) -> Iterator[Update]:
        if not (checkpoint := self._checkpoint):
            yield from transcription
            return
        yield Update(segments=checkpoint.head.segments)
        due = time.monotonic() + SAVING_SECONDS
        for update in transcription:
            checkpoint.seconds = max(checkpoint.seconds, self._options.start + update.done)
            if (began := time.monotonic()) >= due:
                self._save_checkpoint(transcription)
                due = began + max(SAVING_SECONDS, (time.monotonic() - began) / SAVING_SHARE)
            yield update

    def save(self, transcription: Transcription, outcome: Outcome) -> None:
        """All that has been heard, however it ended."""
        finished = outcome.is_finished
        outcome.transcript = transcript = self._transcript(transcription, finished=finished)
        if not (outputs := self._outputs):
            return
        outputs.lacking |= transcription.shortfalls.lacking
        outcome.written, errors = outputs.written, outcome.errors
        if transcript and self.recording.was_rewritten():
            errors.append(f"{self.path} changed while it was read, so it is due again")
        try:
            if transcript:
                outputs.write(transcript, finished=finished)
        except AsrError as error:
            errors.append(str(error))
        if errors or not finished:
            self._save_checkpoint(transcription)
            return
        if self._checkpoint:
            self._checkpoint.clear()
        if outputs.is_displaced:
            errors.append(f"{outputs.base} appeared during the run, and was left as it is")

    def _transcript(self, transcription: Transcription, *, finished: bool) -> Transcript | None:
        whole = transcription.transcript
        if self._checkpoint:
            whole = self._checkpoint.joined(whole)
        whole = replace(whole, source=self.recording.name_from(None))
        if finished or (whole.segments and transcription.is_over):
            return whole
        start, end = self._options.start, whole.duration
        done = f"{start:.1f} to {end:.1f} s" if start else f"the first {end:.1f} s"
        note = f"unfinished: only {done} were transcribed"
        return replace(whole, warnings=(*whole.warnings, note)) if whole.segments else None

    def _save_checkpoint(self, transcription: Transcription) -> None:
        if self._outputs and self._checkpoint:
            self._outputs.lacking |= transcription.shortfalls.lacking
            self._checkpoint.save()
