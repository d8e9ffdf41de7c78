"""`transcribe` on files and folders."""

import argparse
import dataclasses
import os
import sys
from contextlib import closing

from asr_runtime.audio.inputs import no_such_file
from asr_runtime.cli import arguments
from asr_runtime.cli.inputs import STANDARD_INPUT, Input, find_inputs
from asr_runtime.cli.outputs import open_outputs
from asr_runtime.cli.screen import Screen
from asr_runtime.cli.shell import FAILED, say
from asr_runtime.errors import AsrError, AudioError, ModelError, OptionError
from asr_runtime.options import Options
from asr_runtime.transcriber import Transcriber, Transcription
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers import STREAMED_FORMATS
from asr_runtime.transcript.writers.text import one_line


def transcribe_inputs(flags: argparse.Namespace, options: Options) -> int:
    inputs = [_checked(item) for item in find_inputs(flags.audio)]
    if len(inputs) > 1 and flags.output_file:
        raise OptionError(f"-O takes one input, not {len(inputs)}; use -o FOLDER for several")
    if len(inputs) > 1 and not flags.output_dir and flags.format[0] not in STREAMED_FORMATS:
        raise OptionError(f"several inputs in {flags.format[0]} need a folder: add -o FOLDER")
    transcriber = arguments.transcriber(flags, flags.model, is_brief=len(inputs) == 1)
    if (queue := InputQueue(flags, inputs, options)).waiting:
        queue.transcribe(transcriber)
    return queue.summarise()


def _checked(item: Input) -> Input:
    """A mistyped name is reported before a model is downloaded for it."""
    if item.path == STANDARD_INPUT and sys.stdin.isatty():
        raise OptionError("standard input is a terminal; pipe audio in, or name a file")
    if item.path == STANDARD_INPUT or os.path.exists(item.path):
        return item
    return item._replace(problem=f"cannot read {item.path}: {no_such_file(item.path)}")


class InputQueue:
    def __init__(self, flags: argparse.Namespace, inputs: list[Input], options: Options) -> None:
        self._count = len(inputs)
        self._failed = [item.path for item in inputs if item.problem]
        for problem in filter(None, (item.problem for item in inputs)):
            say(f"error: {problem}")
        self.waiting = [item for item in inputs if not item.problem]
        self._options = options
        self._folder = open_outputs(flags, [i.path for i in inputs]) if self.waiting else None
        if self._folder:
            self.waiting = [item for item in self.waiting if self._folder.missing(item.stem)]
        self._skipped = self._count - len(self._failed) - len(self.waiting)
        shown = "txt" if self._folder else flags.format[0]
        self._screen = Screen(shown, flags.limits, is_only_output=not self._folder)

    def transcribe(self, transcriber: Transcriber) -> None:
        audios = [sys.stdin.buffer if i.path == STANDARD_INPUT else i.path for i in self.waiting]
        transcriptions = transcriber.transcribe(audios, self._options)
        with self._screen, closing(transcriptions):
            for number, item in enumerate(self.waiting, 1):
                label = os.path.basename(item.path)
                if self._count == 1:
                    self._screen.begin(label, None)
                else:
                    heading = ("\n" if number > 1 else "") + f"==> {one_line(item.path)} <=="
                    self._screen.begin(f"{number}/{len(self.waiting)} {label}", heading)
                self._follow(item, next(transcriptions))

    def summarise(self) -> int:
        done = self._count - self._skipped - len(self._failed)
        if self._count > 1 or self._skipped:
            parts = [f"{done} transcribed"]
            if self._skipped:
                parts.append(
                    f"{self._skipped} skipped as already finished (--overwrite redoes them)"
                )
            if self._failed:
                parts.append(f"{len(self._failed)} failed: {', '.join(self._failed)}")
            say(", ".join(parts))
        return FAILED if self._failed else 0

    def _follow(self, item: Input, transcription: Transcription) -> None:
        """Show one input's updates. Whatever stops them, the text so far is kept."""
        errors: list[object] = []
        finished = False
        try:
            for update in transcription:
                self._screen.progress(update.done, update.expected)
                for segment in update.segments:
                    self._screen.segment(segment, _file(item))
            finished = True
        except AudioError as error:  # It names its file itself.
            errors.append(error)
        except ModelError as error:
            errors.append(f"{item.path}: {error}")
        finally:
            self._conclude(item, transcription.transcript, errors, finished=finished)

    def _conclude(
        self, item: Input, transcript: Transcript, errors: list[object], *, finished: bool
    ) -> None:
        written = []
        if not finished:
            start, end = self._options.start, transcript.duration
            done = f"{start:.1f} to {end:.1f} s" if start else f"the first {end:.1f} s"
            note = f"unfinished: only {done} were transcribed"
            transcript = dataclasses.replace(transcript, warnings=(*transcript.warnings, note))
        if finished or transcript.segments:
            if self._folder:
                try:
                    written = self._folder.write(
                        item.stem, transcript, _file(item), finished=finished
                    )
                except AsrError as error:
                    errors.append(error)
            self._screen.end(transcript, _file(item))
            for warning in transcript.warnings:
                self._screen.say(f"warning: {item.path}: {warning}")
        if finished and not transcript.segments:
            self._screen.say(f"{item.path}: no speech was found")
        if written and (not finished or self._count == 1):
            self._screen.say(f"wrote {', '.join(map(str, written))}")
        for failure in errors:
            self._screen.say(f"error: {failure}")
        if errors:
            self._failed.append(item.path)


def _file(item: Input) -> str | None:
    return None if item.path == STANDARD_INPUT else item.path
