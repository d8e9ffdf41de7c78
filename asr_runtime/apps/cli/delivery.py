"""Text in and one transcript out, for `convert` and `align`, which keep no records."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from asr_runtime.apps.cli.output_flags import open_outputs
from asr_runtime.apps.cli.shell import say, write_output
from asr_runtime.apps.jobs.recordings import Recording
from asr_runtime.errors import AsrError
from asr_runtime.support.atomic import write_whole
from asr_runtime.text.files import Decode, decode_text, read_text
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers import file_content, warnings_about


def read_input(path: Path, encoding: str | None, decode: Decode = decode_text) -> str:
    if path == Path("-"):
        return decode(sys.stdin.buffer.read(), "standard input", encoding)
    return read_text(path, encoding, decode)


class Delivery:
    def __init__(self, flags: argparse.Namespace, inputs: Sequence[str], stem: Path) -> None:
        """It fails at once if a file is in the way."""
        self._flags, self._folder = flags, open_outputs(flags, inputs)
        self._paths = self._folder.paths(stem) if self._folder else {}
        free = self._folder.missing(stem) if self._folder else {}
        if taken := [path for name, path in self._paths.items() if name not in free]:
            raise AsrError(f"{taken[0]} exists; add --overwrite to replace it")

    def write(
        self,
        transcript: Transcript,
        recording: Recording,
        name: str | None,
        ready: Mapping[str, str],
    ) -> None:
        """`name` is what rttm calls the recording. `ready` has formats that are already made."""
        flags, folder = self._flags, self._folder
        if folder:
            source = recording.name_from(folder.folder) or transcript.source
            transcript = replace(transcript, source=source)
        contents = [
            ready.get(format, "").encode(errors="replace")
            or file_content(transcript, format, flags.limits, name if format == "rttm" else None)
            for format in flags.format
        ]
        for warning in warnings_about(transcript, {*flags.format} - {*ready}, flags.limits):
            say(f"warning: {warning}")
        if not folder:
            write_output(contents[0].decode(), is_only_output=True)
            return
        for path, content in zip(self._paths.values(), contents, strict=True):
            write_whole(path, content, replaces=flags.overwrite)
        say(f"wrote {', '.join(map(str, self._paths.values()))}")
