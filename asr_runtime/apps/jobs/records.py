"""The stored record of what an output was made from. See docs/command.md.

Each is a file of its own, so that damage stays small and runs can share a folder.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path

from asr_runtime.apps.jobs.recordings import UNKNOWN
from asr_runtime.apps.jobs.settings import Described
from asr_runtime.errors import AsrError
from asr_runtime.support.atomic import write_whole

FORMAT_VERSION = 2
FOLDER = ".asr-runtime"  # Beside the outputs.


@dataclass(frozen=True, kw_only=True)
class Record:
    recording: str = UNKNOWN  # The SHA-256 of its bytes.
    stamp: str = ""  # Its size, dates and inode. While they stay, it is not read again.
    part: Described = field(default_factory=dict)
    settings: Described = field(default_factory=dict)
    output: str = UNKNOWN  # The SHA-256 of what was written. Anything else is an edit.
    is_beside: bool = False  # Whether the output's usual name was taken.
    seconds: float = 0.0  # How far an unfinished one has come.
    # To resume from: what the models answered or, from version 1, the text so far as JSON.
    answers: dict[str, str] = field(default_factory=dict)
    transcript: str = ""


def record_path(output: Path) -> Path:
    return output.parent / FOLDER / f"{output.name}.record"


def read_record(path: Path) -> Record | None:
    """None if it is missing or damaged."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        stored = json.loads(path.read_bytes())
        if stored["version"] > FORMAT_VERSION:
            raise AsrError(
                f"{path} has format version {stored['version']}, and this release reads up to "
                f"version {FORMAT_VERSION}; upgrade asr-runtime, or choose another folder"
            )
        stored |= {"answers": {}} if stored["version"] < 2 else {}
        values, usual = {each.name: stored[each.name] for each in fields(Record)}, Record()
        if all(type(value) is type(getattr(usual, name)) for name, value in values.items()):
            return Record(**values)
    return None


def write_record(path: Path, record: Record | None, like: Path | None = None) -> None:
    """No record is safer than a stale one, and a failure here must not cost the transcript."""
    if record:
        with suppress(AsrError):
            write_whole(path, json.dumps({"version": FORMAT_VERSION, **vars(record)}), like=like)
            return
    with suppress(OSError):
        path.unlink()
    with suppress(OSError):
        path.parent.rmdir()  # Only if it is empty.
