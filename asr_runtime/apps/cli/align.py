"""`asr-runtime align`."""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path

from asr_runtime.apps.cli import arguments, output_flags
from asr_runtime.apps.cli.delivery import Delivery, read_input
from asr_runtime.apps.cli.screen import Screen
from asr_runtime.apps.cli.shell import say
from asr_runtime.apps.jobs.recordings import Recording
from asr_runtime.errors import AsrError, AudioError, OptionError
from asr_runtime.options import Options
from asr_runtime.options.selection import parse_track
from asr_runtime.transcript.writers.limits import Limits

SUMMARY = "time a script, a corrected transcript, or subtitles that are out of step"


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("audio", metavar="AUDIO", help="a recording, or - for standard input")
    add("text", metavar="TEXT", help="plain text, docx, RTF, Markdown, subtitles, our JSON, or -")
    arguments.add_model_flag(parser)
    add("-l", "--language", help="a code or name, or several with commas (default: the text's)")
    add("--track", metavar="N", help="a sound track from 1")
    arguments.add_encoding_flag(parser)
    usual = "that of TEXT, or srt for plain text"
    add = output_flags.add_output_flags(parser, "replace files that exist", usual).add_argument
    add("--word-timestamps", action="store_true", help="as in transcribe; here it is always on")
    arguments.add_running_flags(parser)


def run(flags: argparse.Namespace) -> int:
    from asr_runtime.apps.jobs.inputs import STANDARD_INPUT
    from asr_runtime.audio.reading.inputs import no_such_file
    from asr_runtime.engine.sessions.pool import keep_arrays_off_the_heap
    from asr_runtime.pipeline.aligning.documents import text_of_file
    from asr_runtime.pipeline.aligning.script import read_script

    path = None if flags.audio == STANDARD_INPUT else flags.audio
    if not path and (flags.text == STANDARD_INPUT or sys.stdin.isatty()):
        raise OptionError("name the recording, or pipe it in and name the text")
    if path and not os.path.exists(path):
        raise AudioError(f"cannot read {path}: {no_such_file(path)}")
    text = read_input(Path(flags.text), flags.encoding, text_of_file)
    try:
        script = read_script(text)
    except AsrError as error:
        raise AsrError(f"{flags.text}: {error}") from error
    subtitles = script.subtitles
    output_flags.settle(
        flags, subtitles.format if subtitles else "json" if script.is_timed else "srt"
    )
    options = Options().updated(language=flags.language, track=parse_track(flags.track))
    transcriber = arguments.transcriber(flags, flags.model)
    transcriber.choice.is_brief = True
    delivery = Delivery(flags, [flags.audio, flags.text], Path(Path(path or "stdin").stem))

    keep_arrays_off_the_heap()
    alignment = transcriber.align(path or sys.stdin.buffer, script, options)
    with Screen("txt", flags.limits, is_only_output=False) as screen:
        screen.begin(os.path.basename(flags.audio), None)
        for update in alignment:
            screen.progress(update.done, update.expected)
    recording = Recording(path)
    transcript = replace(alignment.result(), source=recording.name_from(None))
    for warning in transcript.warnings:
        say(f"warning: {warning}")
    # Subtitles keep their cues and their styling, unless other limits are asked for.
    kept = {}
    if subtitles and flags.limits == Limits():
        kept[subtitles.format] = subtitles.retimed(transcript, flags.limits)
    delivery.write(transcript, recording, path, kept)
    return 0
