"""Writes an input's files, each whole or not at all."""

import argparse
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from asr_runtime.cli.shell import say
from asr_runtime.errors import AsrError, OptionError, reason
from asr_runtime.store.renaming import rename
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.writers import FORMATS, can_write, render
from asr_runtime.transcript.writers.cues import Limits

PARTIAL_SUFFIX = ".partial"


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
            probe = _temporary_beside(self.folder / "probe")
            probe.touch()
            probe.unlink()
        except OSError as error:
            raise OptionError(
                f"cannot write to the folder {self.folder}: {reason(error)}"
            ) from error

    def missing(self, stem: Path) -> dict[str, Path]:
        """The files still to write, by format. One that exists may have been edited since."""
        paths = {name: self.folder / (self.file_name or f"{stem}.{name}") for name in self.formats}
        return {
            name: path for name, path in paths.items() if self.overwrite or not os.path.isfile(path)
        }

    def unused(self, stem: Path) -> Path:
        """That name, or the first numbered one that no file has yet."""
        if self.file_name:
            return stem
        names = chain([stem], (Path(f"{stem}-{number}") for number in count(2)))
        return next(name for name in names if len(self.missing(name)) == len(self.formats))

    def write(
        self, stem: Path, transcript: Transcript, source: str | None, *, finished: bool
    ) -> list[Path]:
        written = []
        for name, path in self.missing(stem).items():
            if not can_write(transcript, name):
                continue
            partial = path.with_name(path.name + PARTIAL_SUFFIX)
            text = render(transcript, name, self.limits, source)
            written.append(path if finished else partial)
            write_whole(written[-1], text)
            if finished:
                with suppress(OSError):
                    partial.unlink()
        return written


def open_outputs(flags: argparse.Namespace, inputs: Sequence[str] = ()) -> OutputFolder | None:
    """Where `-o` or `-O` says. None is standard output."""
    if not (file := flags.output_file):
        folder = flags.output_dir
        if folder and folder.suffix[1:].lower() in FORMATS and not folder.is_dir():
            if folder.exists():
                raise OptionError(f"-o names a folder, and {folder} is a file; use -O for a file")
            say(f"warning: -o makes a folder named {folder}; for one file, use -O {folder}")
        return folder and OutputFolder(folder, flags.format, flags.limits, flags.overwrite)
    if file.exists() and not file.is_file():
        raise OptionError(f"-O names a plain file, and {file} is not one; use -o for a folder")
    if file.exists() and any(os.path.exists(path) and file.samefile(path) for path in inputs):
        raise OptionError(f"{file} is the input; choose another name for -O")
    if file.exists() and not flags.overwrite:
        raise OptionError(f"{file} exists; add --overwrite to replace it")
    return OutputFolder(file.parent, flags.format, flags.limits, True, file.name)


def write_whole(path: Path, text: str) -> None:
    temporary = _temporary_beside(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        rename(temporary, path)
    except OSError as error:
        raise AsrError(f"cannot write {path}: {reason(error)}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".asr-runtime-{secrets.token_hex(6)}.tmp")
