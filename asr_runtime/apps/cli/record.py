"""`asr-runtime record`."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from asr_runtime.apps.cli import arguments, output_flags, speaker_flags
from asr_runtime.apps.cli.shell import FAILED, Parser, discard_output, say
from asr_runtime.apps.jobs.outputs import OutputFolder
from asr_runtime.errors import AsrError, OptionError, containing_faults, quoted, reason
from asr_runtime.support.extras import require
from asr_runtime.transcript import Transcript, UnwrittenSpeech
from asr_runtime.transcript.writers import FORMATS, warnings_about

if TYPE_CHECKING:
    from asr_runtime.apps.desktop.meeting.meeting import Meeting

SUMMARY = "record both sides of a meeting, with captions, and transcribe it with its speakers"
USUAL_FORMATS = "md,json"
REPORT_AFTER = 10.0  # Seconds.


def add_flags(parser: Parser) -> None:
    parser.epilog = "Ctrl-C ends the meeting. No file is ever replaced."
    add = parser.add_argument
    add("name", metavar="NAME", help="it writes NAME.flac, and NAME.md and NAME.json")
    add("--input-device", metavar="NAME", help="one from `transcribe --list-devices`")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--system-device", metavar="NAME", help="the output that plays the others")
    either("--no-system", action="store_true", help="record only the microphone")
    arguments.add_model_flag(parser)
    output_flags.add_format_flag(parser, USUAL_FORMATS)
    output_flags.add_subtitle_flags(parser)
    speaker_flags.add_flags(parser)
    arguments.add_decoding_flags(parser)


def run(flags: argparse.Namespace) -> int:
    require("desktop")
    from asr_runtime.apps.cli import live
    from asr_runtime.apps.desktop.meeting.meeting import Meeting
    from asr_runtime.apps.desktop.meeting.recorder import Devices
    from asr_runtime.apps.desktop.meeting.recording import LiveRecording

    options = arguments.decoding_options(flags).updated(**speaker_flags.keywords(flags))
    transcriber = arguments.transcriber(flags, flags.model)
    path, folder = _places(flags)
    devices = Devices(flags.input_device, flags.system_device, not flags.no_system)
    recording = LiveRecording(path, devices)
    live.stop_on_signals(recording.stop)
    say(f"Recording to {path}")
    meeting = Meeting(recording, transcriber, replace(options, prefers_words=True))
    try:
        if failure := _show_captions(meeting):
            recording.close()
            say(f"warning: there are no captions, but the recording goes on: {failure}")
        while not recording.is_complete.wait(0.2):
            pass
        if recording.error:
            say(f"error: the recording is not complete: {recording.error}")
        transcript, failure = _finished(meeting)
        for warning in (
            *transcript.warnings,
            *warnings_about(transcript, folder.formats, folder.limits),
        ):
            say(f"warning: {warning}")
        if not (transcript.segments or failure):
            say("no speech was found")
        live.save(transcript, folder, Path(path.stem), str(path))
    except (AsrError, KeyboardInterrupt):
        say(f"the recording is kept; for its text, run: transcribe {quoted(path)} --diarize")
        raise
    if failure:
        raise failure
    return FAILED if recording.error else 0


def _show_captions(meeting: Meeting) -> AsrError | None:
    """Whatever ends them early is returned, since only the user ends the recording."""
    from asr_runtime.apps.cli.live import follow

    try:
        with containing_faults(), meeting.listen(partials=sys.stderr.isatty()) as listener:
            try:
                follow(listener, [], "txt", is_only_output=False)
            except OSError as error:
                discard_output()
                return AsrError(f"cannot write them: {reason(error)}")
    except AsrError as error:
        return error
    return None


def _places(flags: argparse.Namespace) -> tuple[Path, OutputFolder]:
    """The recording's, and the transcripts'. All are checked before the meeting begins."""
    name = Path(os.path.expanduser(flags.name))
    if flags.name.endswith(("/", os.sep)) or name.name in ("", ".."):
        raise OptionError(f"NAME must end in a file's name, as in {quoted(name / 'monday')}")
    stem = name.stem if name.suffix[1:].lower() in ("flac", "wav", *FORMATS) else name.name
    formats = output_flags.typed_formats(flags.format or [USUAL_FORMATS])
    folder = OutputFolder(name.parent, formats, output_flags.limits(flags), overwrite=False)
    for path in (recording := name.parent / f"{stem}.flac", *folder.paths(Path(stem)).values()):
        if os.path.lexists(path):
            raise OptionError(f"{path} exists; choose another name")
    return recording, folder


def _finished(meeting: Meeting) -> tuple[Transcript, AsrError | None]:
    try:
        while (transcript := meeting.transcript(REPORT_AFTER)) is None:
            say(f"{meeting.seconds_done / 60:.1f} minutes are transcribed")
    except UnwrittenSpeech as error:
        return error.transcript, error
    return transcript, None
