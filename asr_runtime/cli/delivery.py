"""Writes one finished transcript for the commands that keep no records: `convert` and `align`."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asr_runtime.atomic import write_whole
from asr_runtime.cli.outputs import open_outputs
from asr_runtime.cli.recordings import Recording
from asr_runtime.cli.shell import say, write_output
from asr_runtime.errors import AsrError
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers import file_content, render


class Delivery:
    def __init__(self, flags: argparse.Namespace, inputs: Sequence[str], stem: Path) -> None:
        """It fails at once if a file is in the way."""
        self._flags, self._folder = flags, open_outputs(flags, inputs)
        self._paths = self._folder.paths(stem) if self._folder else {}
        free = self._folder.missing(stem) if self._folder else {}
        if taken := [path for name, path in self._paths.items() if name not in free]:
            raise AsrError(f"{taken[0]} exists; add --overwrite to replace it")

    def write(self, transcript: Transcript, recording: Recording, name: str | None) -> None:
        """`name` is what rttm calls the recording."""
        flags, folder = self._flags, self._folder
        files = {format: name if format == "rttm" else None for format in flags.format}
        if not folder:
            ((format, file),) = files.items()
            write_output(render(transcript, format, flags.limits, file), is_only_output=True)
            return
        named = replace(transcript, source=recording.name_from(folder.folder) or transcript.source)
        contents = [file_content(named, each, flags.limits, file) for each, file in files.items()]
        for path, content in zip(self._paths.values(), contents, strict=True):
            write_whole(path, content, replaces=flags.overwrite)
        say(f"wrote {', '.join(map(str, self._paths.values()))}")
