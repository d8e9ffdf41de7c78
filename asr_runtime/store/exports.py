"""Writes a bundle for the user to keep. It appears checked and whole, or not at all."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from asr_runtime.errors import OptionError
from asr_runtime.store.bundle import MANIFEST

Result = TypeVar("Result")


def write_whole(folder: Path, write: Callable[[Path], Result]) -> Result:
    """`write` fills an empty folder, whose files then move to `folder`."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OptionError(f"{folder} exists and is not an empty folder; choose another with -o")
    # On the same disk, so that the move is a rename. The folder itself may be a mount point.
    nearest = next(
        path for path in (folder.absolute(), *folder.absolute().parents) if path.exists()
    )
    staging = Path(tempfile.mkdtemp(prefix=".export-", dir=nearest))
    try:
        result = write(staging)
        folder.mkdir(parents=True, exist_ok=True)
        for file in sorted(staging.iterdir(), key=lambda file: file.name == MANIFEST):
            file.rename(folder / file.name)
        return result
    finally:
        shutil.rmtree(staging, ignore_errors=True)
