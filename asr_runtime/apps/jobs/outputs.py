"""Says where outputs go."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from asr_runtime.apps.cli.shell import say
from asr_runtime.errors import OptionError, quoted, reason
from asr_runtime.support.atomic import temporary_beside
from asr_runtime.transcript.writers import FORMATS
from asr_runtime.transcript.writers.cues import Limits


@dataclass(frozen=True)
class OutputFolder:
    folder: Path
    formats: Sequence[str]
    limits: Limits
    overwrite: bool
    file_name: str | None = None  # Of the only output, where the user has chosen it.

    def __post_init__(self) -> None:
        """Fail now, not after an hour of work."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            probe = temporary_beside(self.folder / "probe")
            probe.touch()
            probe.unlink()
        except OSError as error:
            raise OptionError(
                f"cannot write to the folder {self.folder}: {reason(error)}"
            ) from error

    def paths(self, stem: Path) -> dict[str, Path]:
        return {name: self.folder / (self.file_name or f"{stem}.{name}") for name in self.formats}

    def missing(self, stem: Path) -> dict[str, Path]:
        """The files that may be written, by format."""
        paths = self.paths(stem).items()
        return {name: path for name, path in paths if self.overwrite or not os.path.isfile(path)}

    def unused(self, stem: Path) -> Path:
        """That name, or the first numbered one that no file has yet."""
        if self.file_name:
            return stem
        names = chain([stem], (Path(f"{stem}-{number}") for number in count(2)))
        return next(name for name in names if len(self.missing(name)) == len(self.formats))


def open_outputs(flags: argparse.Namespace, inputs: Sequence[str] = ()) -> OutputFolder | None:
    """Where `-o` or `-O` says. None is standard output."""
    if not (file := flags.output_file):
        folder = flags.output_dir
        if folder and folder.suffix[1:].lower() in FORMATS and not folder.is_dir():
            if folder.exists():
                raise OptionError(f"-o names a folder, and {folder} is a file; use -O for a file")
            say(f"warning: -o makes a folder named {folder}; for one file, use -O {quoted(folder)}")
        return folder and OutputFolder(folder, flags.format, flags.limits, flags.overwrite)
    if file.exists() and not file.is_file():
        raise OptionError(f"-O names a plain file, and {file} is not one; use -o for a folder")
    if file.exists() and any(os.path.exists(path) and file.samefile(path) for path in inputs):
        raise OptionError(f"{file} is the input; choose another name for -O")
    if file.exists() and not flags.overwrite:
        raise OptionError(f"{file} exists; add --overwrite to replace it")
    return OutputFolder(file.parent, flags.format, flags.limits, flags.overwrite, file.name)
