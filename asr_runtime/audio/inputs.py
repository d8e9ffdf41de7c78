"""Opens whatever a caller passes as audio."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TypeAlias, cast

from numpy.typing import ArrayLike

from asr_runtime.audio.arrays import open_array
from asr_runtime.audio.source import Block, Source, Warn
from asr_runtime.errors import AudioError, reason

Audio: TypeAlias = str | os.PathLike[str] | IO[bytes] | bytes | ArrayLike


@contextmanager
def open_audio(audio: Audio, sample_rate: float, warn: Warn) -> Iterator[Source]:
    """Errors raised here, and while the blocks are read, name the file."""
    if isinstance(audio, bytes | bytearray):
        audio = io.BytesIO(audio)
    if not isinstance(audio, str | os.PathLike) and not hasattr(audio, "read"):
        yield open_array(cast(ArrayLike, audio), sample_rate)
        return

    from asr_runtime.audio.files import open_file

    with ExitStack() as resources:
        with _naming(audio):
            if isinstance(audio, str | os.PathLike):
                file: IO[bytes] = resources.enter_context(_open_path(os.fspath(audio)))
            else:
                file = cast(IO[bytes], audio)
            source = open_file(file, resources, warn)

        def blocks() -> Iterator[Block]:
            with _naming(audio):
                yield from source.blocks

        yield source._replace(blocks=blocks())


def _open_path(path: str) -> IO[bytes]:
    if os.path.isdir(path):
        raise AudioError("it is a folder; pass the files in it")
    try:
        return open(path, "rb")
    except (FileNotFoundError, ValueError) as error:
        raise AudioError(no_such_file(path)) from error


def no_such_file(path: str) -> str:
    return f"no such file; {'download it first' if '://' in path else 'check the path'}"


@contextmanager
def _naming(audio: object) -> Iterator[None]:
    try:
        yield
    except (AudioError, OSError) as error:
        name = audio if isinstance(audio, str | os.PathLike) else getattr(audio, "name", None)
        shown = os.fspath(name) if isinstance(name, str | os.PathLike) else "the audio"
        raise AudioError(f"cannot read {shown}: {reason(error)}") from error
