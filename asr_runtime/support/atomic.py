"""Puts a file in its place whole or not at all."""

import errno
import os
import secrets
import shutil
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from asr_runtime.errors import AsrError, reason

# On Windows, a virus scanner or an indexer may hold a new file open for a moment.
WAITS = (0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 4.0)  # Seconds.


class NameTaken(AsrError):
    """A file that must not be replaced is in the way."""


class HeldOpen(AsrError):
    """Windows cannot replace a file that Word, Excel or a player has open."""


def failure(action: str, error: OSError) -> AsrError:
    is_refused_rename = isinstance(error, PermissionError) and error.filename2
    if sys.platform == "win32" and is_refused_rename:
        return HeldOpen(f"cannot {action}: {reason(error)}; close any program that has it open")
    return AsrError(f"cannot {action}: {reason(error)}")


def rename(source: Path, target: Path) -> None:
    for wait in WAITS if sys.platform == "win32" else ():
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(wait)
    source.replace(target)


def write_whole(
    path: Path, content: str | bytes, *, replaces: bool = True, like: Path | None = None
) -> None:
    """It writes through a link. The permissions are those of the old file, or else of `like`."""
    target = Path(os.path.realpath(path))
    temporary = temporary_beside(target)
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
        raise failure(f"write {path}", error) from error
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


def temporary_beside(path: Path) -> Path:
    return path.with_name(f".asr-runtime-{secrets.token_hex(6)}.tmp")
