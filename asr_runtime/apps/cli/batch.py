"""`transcribe` on files and folders: a door to `jobs/`, and what is shown of them."""

import argparse
import os
import signal
import sys
import threading
from contextlib import ExitStack

from asr_runtime.apps.cli import arguments
from asr_runtime.apps.cli.output_flags import open_outputs
from asr_runtime.apps.cli.screen import Screen
from asr_runtime.apps.cli.shell import FAILED, say
from asr_runtime.apps.jobs.batch import Batch, Treatment
from asr_runtime.apps.jobs.inputs import STANDARD_INPUT, find_inputs
from asr_runtime.apps.jobs.job import Job, Outcome
from asr_runtime.errors import OptionError
from asr_runtime.options import Options
from asr_runtime.pipeline.transcription import Update
from asr_runtime.transcript.writers import STREAMED_FORMATS, warnings_about
from asr_runtime.transcript.writers.text import one_line


def transcribe_inputs(flags: argparse.Namespace, options: Options) -> int:
    transcriber = arguments.transcriber(flags, flags.model)
    inputs = find_inputs(flags.audio)
    if STANDARD_INPUT in flags.audio and sys.stdin.isatty():
        raise OptionError("standard input is a terminal; pipe audio in, or name a file")
    if len(inputs) > 1 and flags.output_file:
        raise OptionError(f"-O takes one input, not {len(inputs)}; use -o FOLDER for several")
    if len(inputs) > 1 and not flags.output_dir and flags.format[0] not in STREAMED_FORMATS:
        raise OptionError(f"several inputs in {flags.format[0]} need a folder: add -o FOLDER")
    for problem in filter(None, (item.problem for item in inputs)):
        say(f"error: {problem}")
    readable = [item for item in inputs if not item.problem]
    folder = open_outputs(flags, [item.path for item in inputs]) if readable else None
    with Report(flags, has_several=len(inputs) > 1) as report:
        batch = Batch(Treatment(transcriber, options, folder), readable, report)
        report.count = len(batch.waiting)
        transcriber.choice.is_brief = report.count == 1
        # What feeds a pipe would die with the terminal, and that would pass for the audio's end.
        if folder and all(job.recording.is_file for job in batch.waiting):
            _outlive_terminal()
        batch.run()
    failed = [*(item.path for item in inputs if item.problem), *batch.failed]
    skipped = len(inputs) - len(batch.done) - len(failed)
    if len(inputs) > 1 or skipped:
        parts = [f"{len(batch.done)} transcribed"]
        if skipped:
            parts.append(f"{skipped} skipped as already finished (--overwrite redoes them)")
        if failed:
            parts.append(f"{len(failed)} failed: {', '.join(failed)}")
        say(", ".join(parts))
    return FAILED if failed else 0


def _outlive_terminal() -> None:
    """Without a terminal, SIGHUP is someone's request to stop, and still does."""
    has_terminal = any(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
    if (
        sys.platform != "win32"
        and has_terminal
        and threading.current_thread() is threading.main_thread()
    ):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)


class Report(ExitStack):
    """Shows a batch as it runs."""

    def __init__(self, flags: argparse.Namespace, *, has_several: bool) -> None:
        super().__init__()
        self.count = self._begun = 0
        self._has_several, self._names_files = has_several, flags.watch or not has_several
        self._formats, self._limits = flags.format, flags.limits
        has_files = bool(flags.output_dir or flags.output_file)
        shown = "txt" if has_files else flags.format[0]
        self._screen = Screen(shown, flags.limits, is_only_output=not has_files)

    def note(self, message: str) -> None:
        self._screen.say(message)

    def begin(self, job: Job) -> None:
        if not self._begun:  # Only now that the model has loaded.
            self.enter_context(self._screen)
        self._begun += 1
        label = os.path.basename(job.path)
        if self._has_several:
            heading = ("\n" if self._begun > 1 else "") + f"==> {one_line(job.path)} <=="
            self._screen.begin(f"{self._begun}/{self.count} {label}", heading)
        else:
            self._screen.begin(label, None)
        if job.resumes_at:
            self.note(f"{job.path}: resuming at {job.resumes_at:.1f} s")

    def advance(self, job: Job, update: Update) -> None:
        self._screen.progress(update.done, update.expected)
        for segment in update.segments:
            self._screen.segment(segment, job.file)

    def end(self, job: Job, outcome: Outcome) -> None:
        if transcript := outcome.transcript:
            self._screen.end(transcript, job.file)
            about_subtitles = warnings_about(transcript, self._formats, self._limits)
            for warning in (*transcript.warnings, *about_subtitles):
                self.note(f"warning: {job.path}: {warning}")
            if not transcript.segments:
                self.note(f"{job.path}: no speech was found")
        for note in job.notes:
            self.note(note)
        is_named = not outcome.is_finished or (self._names_files and not outcome.errors)
        if outcome.written and is_named:
            self.note(f"wrote {', '.join(map(str, outcome.written))}")
        for error in outcome.errors:
            self.note(f"error: {error}")
