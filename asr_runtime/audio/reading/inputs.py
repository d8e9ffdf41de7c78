"""Opens whatever a caller passes as audio."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, TypeAlias, cast

from numpy.typing import ArrayLike

from asr_runtime.audio.channels.crosstalk import without_crosstalk
from asr_runtime.audio.channels.echo import echo_canceller
from asr_runtime.audio.channels.lining_up import side_by_side
from asr_runtime.audio.channels.surround import dialogue
from asr_runtime.audio.reading.arrays import open_array
from asr_runtime.audio.source import Block, Reading, Source, Warn, check_track
from asr_runtime.errors import AudioError, reason
from asr_runtime.options.selection import EVERYTHING, Selection

Audio: TypeAlias = str | os.PathLike[str] | IO[bytes] | bytes | ArrayLike


@contextmanager
def open_audio(
    audio: Audio, sample_rate: float, warn: Warn, selection: Selection = EVERYTHING
) -> Iterator[Source]:
    """The blocks hold what is selected. If that has speakers, each channel is one of them.

    Errors raised here, and while the blocks are read, name the file.
    """
    with ExitStack() as resources:
        track = 1 if selection.track == "all" else selection.track
        reading = Reading(resources, warn, selection.start, track, selection.end)
        with _naming(audio):
            tracks = _open_tracks(audio, sample_rate, reading, every=selection.track == "all")
            check_track(track or 1, tracks[0].tracks)
        longest = max(tracks, key=lambda track: track.seconds or 0)

        def blocks() -> Iterator[Block]:
            with _naming(audio):
                yield from _in_range(_combined(tracks, selection), selection, longest)

        yield longest._replace(blocks=blocks())


def _open_tracks(
    audio: Audio, sample_rate: float, reading: Reading, *, every: bool
) -> list[Source]:
    if _is_array(audio):
        return [open_array(cast(ArrayLike, audio), sample_rate, reading.start)]

    from asr_runtime.audio.reading.files import open_every_track, open_file

    if isinstance(audio, bytes | bytearray):
        file: IO[bytes] = io.BytesIO(audio)
    elif isinstance(audio, str | os.PathLike):
        file = reading.resources.enter_context(_open_path(os.fspath(audio)))
    else:
        file = cast(IO[bytes], audio)
    return open_every_track(file, reading) if every else open_file(file, reading)


def _combined(tracks: list[Source], selection: Selection) -> Iterator[Block]:
    if not (split := selection.split_channels):
        tracks = [track._replace(blocks=dialogue(track.blocks)) for track in tracks]
    if not selection.has_speakers:
        return side_by_side(tracks, split=False) if tracks[1:] else tracks[0].blocks
    return without_crosstalk(echo_canceller().over(side_by_side(tracks, split=split)))


def _in_range(blocks: Iterator[Block], selection: Selection, source: Source) -> Iterator[Block]:
    """The readers have already gone to the start."""
    position = selection.start
    for block in blocks:
        if position + block.seconds > selection.end:
            count = round((selection.end - position) * block.rate)
            yield block._replace(samples=block.samples[:count])
            return
        yield block
        position += block.seconds
    if position == selection.start > 0:
        is_known = source.seconds is not None and source.seconds <= position and not source.is_guess
        length = f", at {source.seconds:.1f} s" if is_known else ""
        raise AudioError(f"the start, {position:g} s, lies past the end of its sound{length}")


def _is_array(audio: object) -> bool:
    is_file = isinstance(audio, str | os.PathLike | bytes | bytearray) or hasattr(audio, "read")
    return not is_file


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
        if _is_array(audio):
            raise
        name = audio if isinstance(audio, str | os.PathLike) else getattr(audio, "name", None)
        shown = os.fspath(name) if isinstance(name, str | os.PathLike) else "the audio"
        raise AudioError(f"cannot read {shown}: {reason(error)}") from error
