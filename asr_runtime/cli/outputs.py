"""Says where outputs go, and writes each whole or not at all."""

import argparse
import errno
import os
import secrets
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from pathlib import Path

from asr_runtime.cli.shell import say
from asr_runtime.errors import AsrError, OptionError, reason
from asr_runtime.store.renaming import rename
from asr_runtime.transcript.writers import FORMATS
from asr_runtime.transcript.writers.cues import Limits


class NameTaken(AsrError):
    """A file that must not be replaced is in the way."""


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
            say(f"warning: -o makes a folder named {folder}; for one file, use -O {folder}")
        return folder and OutputFolder(folder, flags.format, flags.limits, flags.overwrite)
    if file.exists() and not file.is_file():
        raise OptionError(f"-O names a plain file, and {file} is not one; use -o for a folder")
    if file.exists() and any(os.path.exists(path) and file.samefile(path) for path in inputs):
        raise OptionError(f"{file} is the input; choose another name for -O")
    if file.exists() and not flags.overwrite:
        raise OptionError(f"{file} exists; add --overwrite to replace it")
    return OutputFolder(file.parent, flags.format, flags.limits, flags.overwrite, file.name)


def write_whole(
    path: Path, content: str | bytes, *, replaces: bool = True, like: Path | None = None
) -> None:
    """It writes through a link. The permissions are those of the old file, or else of `like`."""
    target = Path(os.path.realpath(path))
    temporary = _temporary_beside(target)
    model = next((each for each in (target, like) if each and os.path.isfile(each)), None)
    try:
        if target.is_symlink():
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(temporary, "xb", opener=partial(os.open, mode=0o600 if model else 0o666)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if model:
            _copy_access(model, temporary)
        if replaces:
            rename(temporary, target)
        elif not _claim(temporary, target):
            raise NameTaken(f"{path} exists; add --overwrite to replace it")
    except OSError as error:
        raise AsrError(f"cannot write {path}: {reason(error)}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def _copy_access(model: Path, path: Path) -> None:
    """As far as this user and this file system allow. On Windows it comes from the folder."""
    if sys.platform != "win32":
        status = model.stat()
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(path, *owner)
        with suppress(OSError):
            shutil.copystat(model, path)  # With access control lists, on Linux.
        os.utime(path)


def _claim(temporary: Path, target: Path) -> bool:
    """Unlike a rename, a hard link fails where the name is taken."""
    try:
        os.link(temporary, target)
    except OSError:  # FAT and some network shares have no links.
        if os.path.lexists(target):
            return False
        rename(temporary, target)
    return True


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".asr-runtime-{secrets.token_hex(6)}.tmp")
