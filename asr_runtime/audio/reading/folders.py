"""Finds the recordings in a folder."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from asr_runtime.audio.reading.inputs import open_audio
from asr_runtime.errors import AudioError
from asr_runtime.support.tensors import SAMPLE_RATE
from asr_runtime.transcript.writers import FORMATS

# These are always tried, so that a damaged recording is reported and not passed over.
_MEDIA = """
    3gp aac ac3 aif aifc aiff amr ape au avi caf flac flv m4a m4b m4v mka mkv mov mp2 mp3 mp4 mpeg
    mpg mts oga ogg ogv opus sph w64 wav wave webm wma wmv wv
"""
MEDIA_SUFFIXES = {f".{suffix}" for suffix in _MEDIA.split()}
TEXT_SUFFIXES = {f".{suffix}" for suffix in (*FORMATS, "partial")}  # Such as our own outputs.


def recordings_in(root: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[Path]:
    """In name order, through subfolders, without hidden files."""
    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=on_error, followlinks=True):
        seen.add(os.path.realpath(folder))  # Links may lead in a circle.
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".") and os.path.realpath(Path(folder, name)) not in seen
        )
        yield from filter(_is_recording, (Path(folder, name) for name in sorted(names)))


def _is_recording(path: Path) -> bool:
    """By its suffix where that is a usual one, and otherwise by its content."""
    suffix = path.suffix.lower()
    if path.name.startswith(".") or suffix in TEXT_SUFFIXES:
        return False
    if not path.is_file():
        return suffix in MEDIA_SUFFIXES and not path.exists()  # A broken link is reported.
    if suffix in MEDIA_SUFFIXES:
        return True
    with suppress(AudioError), open_audio(path, SAMPLE_RATE, lambda warning: None):
        return True
    return False
