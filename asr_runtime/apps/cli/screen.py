"""Text on standard output as it is recognised, under a progress bar where there is a terminal."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Self, TextIO, cast

from asr_runtime.apps.cli.shell import MessageStream, say, write_output
from asr_runtime.store.progress import WATCHERS
from asr_runtime.transcript import Segment, Transcript
from asr_runtime.transcript.writers import STREAMED_FORMATS, can_write, render
from asr_runtime.transcript.writers.json_format import event_line
from asr_runtime.transcript.writers.limits import Limits
from asr_runtime.transcript.writers.paragraphs import PlainText
from asr_runtime.transcript.writers.text import label, one_line

if TYPE_CHECKING:
    from rich.progress import Progress


class Screen:
    def __init__(self, format: str, limits: Limits, *, is_only_output: bool) -> None:
        self._format = format
        self._limits = limits
        self._is_only_output = is_only_output
        self._text = PlainText()
        self._shown = 0
        self._bar = _progress_bar() if sys.stderr.isatty() else None
        self._began = time.monotonic()

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
            WATCHERS.append(self._download)
        return self

    def __exit__(self, *details: object) -> None:
        if self._bar:
            WATCHERS.remove(self._download)
            self._bar.stop()

    def begin(self, name: str, heading: str | None) -> None:
        self._text, self._shown = PlainText(), 0
        self._began = time.monotonic()
        if self._bar:
            self._bar.reset(
                self._bar.task_ids[0], description=one_line(name), speed="", visible=True
            )
        if heading and self._format == "txt":
            self._write(f"{heading}\n")

    def progress(self, done: float, total: float | None) -> None:
        if self._bar:
            speed = f"{done / max(time.monotonic() - self._began, 1e-3):.0f}x real time"
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, speed=speed)

    def segment(self, segment: Segment, file: str | None) -> None:
        self._shown += 1
        if self._format == "jsonl":
            self._write(event_line(segment, file))
        elif self._format == "txt":
            # The bar is redrawn below the text, so a terminal gets whole lines.
            line = f"{label(segment.speaker)}{one_line(segment.text)}\n"
            self._write(line if sys.stdout.isatty() else self._text.add(segment))

    def end(self, transcript: Transcript, file: str | None) -> None:
        """An unfinished transcript may have segments that were still being held back."""
        for segment in transcript.segments[self._shown :]:
            self.segment(segment, file)
        if self._format not in STREAMED_FORMATS and can_write(transcript, self._format):
            self._write(render(transcript, self._format, self._limits, file))
        self._write(self._text.finish())
        self._text = PlainText()

    def say(self, message: str) -> None:
        if self._bar:
            self._bar.console.out(one_line(message), highlight=False)
        else:
            say(message)

    def _download(self, done: float, total: float) -> None:
        """`auto` fetches a model when the audio first calls for it."""
        if self._bar:
            task, amount = self._bar.task_ids[1], f"{done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
            self._bar.update(task, completed=done, total=total, speed=amount, visible=done < total)

    def _write(self, text: str) -> None:
        if self._bar and sys.stdout.isatty():
            self._bar.console.out(text, end="", highlight=False)
        else:
            write_output(text, is_only_output=self._is_only_output)


def _progress_bar() -> Progress:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[speed]}"),
        progress.TimeRemainingColumn(compact=True),
        console=Console(file=cast(TextIO, MessageStream(sys.stderr))),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    for description in ("", "Downloading"):
        bar.add_task(description, total=None, speed="", visible=False)
    return bar
