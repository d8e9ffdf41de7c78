"""Opens a file or a pipe, and chooses its decoder by its content."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO

import numpy as np
from soundfile import SoundFile, SoundFileError

from asr_runtime.audio.channels import tracks
from asr_runtime.audio.reading import ogg, sndfile
from asr_runtime.audio.reading.lengths import Length, check_length
from asr_runtime.audio.reading.pcm import LARGEST, without_spikes
from asr_runtime.audio.reading.streams import FromHere, Spool
from asr_runtime.audio.source import MOST_CHANNELS, TRUNCATED, Block, Reading, Source, Warn
from asr_runtime.errors import AudioError, reason


def open_file(file: IO[bytes], reading: Reading) -> list[Source]:
    """The track that is asked for, or else the default one and those that belong with it."""
    stream = _as_stream(file, reading.resources)
    digest = stream.digest() if isinstance(stream, FromHere) else None
    if isinstance(stream, Spool) and (source := _open_pipe(stream, reading)):
        sources = [source]
    else:
        whole = stream if isinstance(stream, FromHere) else stream.whole()
        source = _open_seekable(whole, reading)
        sources = [
            source if number == source.number else _open_track(whole, reading, number)
            for number in tracks.parts(source.listed, source.number, partial(_trial, whole))
        ]
    if warning := tracks.unread_warning(source.listed, [each.number for each in sources]):
        reading.warn(warning)
    return [_usable(each, reading.warn)._replace(digest=digest) for each in sources]


def open_every_track(file: IO[bytes], reading: Reading) -> list[Source]:
    """Each has its own place in the file. One that cannot be decoded is silent, and warned of."""
    stream = _as_stream(file, reading.resources)
    whole = stream if isinstance(stream, FromHere) else stream.whole()
    reading = reading._replace(track=1, is_one_of_all=True)
    sources = [_open_seekable(whole, reading)]
    if (count := sources[0].tracks) > MOST_CHANNELS:
        raise AudioError(f"its {count} sound tracks are over the limit of {MOST_CHANNELS}")
    sources += (_open_track(whole, reading, number) for number in range(2, count + 1))
    digest = whole.digest()
    return [_usable(source, reading.warn)._replace(digest=digest) for source in sources]


def _open_track(file: FromHere, reading: Reading, number: int) -> Source:
    warn = _prefixed(reading.warn, f"track {number}")
    return _open_with_ffmpeg(file, reading._replace(track=number, warn=warn, is_one_of_all=True))


@contextmanager
def _trial(file: FromHere, number: int) -> Iterator[Source]:
    """From the file's start, so that the same tracks are read for any range."""
    with ExitStack() as resources:
        reading = Reading(resources, lambda _: None, track=number)
        yield _usable(_open_with_ffmpeg(file, reading), reading.warn)


def _as_stream(file: IO[bytes], resources: ExitStack) -> FromHere | Spool:
    if isinstance(file, io.TextIOBase):
        raise AudioError("it was opened as text; open it with mode 'rb'")
    if getattr(file, "closed", False):
        raise AudioError("the file is closed")
    if getattr(file, "seekable", bool)():
        return FromHere(file)
    return Spool(file, resources.enter_context(tempfile.TemporaryFile()))


def _open_pipe(spool: Spool, reading: Reading) -> Source | None:
    """Decodes while the bytes arrive. None if the format, or choosing tracks, needs them all."""
    from asr_runtime.audio.reading.containers import open_container

    if spool.is_streamable():
        with suppress(AudioError):
            source = open_container(spool, reading, to_the_end=True)
            if not any(track.may_be_part for track in source.listed):
                spool.stop_copying()
                return source._replace(seconds=None)
    return None


def _open_seekable(file: FromHere, reading: Reading) -> Source:
    if not file.size:
        raise AudioError("it is empty")
    file = sndfile.untagged(file)
    sound = sndfile.recognise(file, reading.resources)
    if sound and sound.format == "OGG" and len(links := ogg.links(file)) > 1:
        return Source(_one_after_another(links, reading), None)
    length, seconds = check_length(file), sndfile.seconds(sound) if sound else None
    if length is Length.UNDERSTATED:
        source = _open_with_ffmpeg(file, reading, to_the_end=True)._replace(seconds=None)
        reading.warn("the WAV header gives a wrong length; the file was read to its end")
    elif sound and sndfile.is_dependable(sound):
        source = Source(_read(sound, file, reading), seconds)
    else:
        source = _open_with_ffmpeg(file, reading)
        source = source._replace(seconds=seconds, is_guess=False) if seconds else source
    return _ending_in_warning(source, reading) if length is Length.OVERSTATED else source


def _open_with_ffmpeg(file: FromHere, reading: Reading, *, to_the_end: bool = False) -> Source:
    from asr_runtime.audio.reading.containers import open_container  # PyAV is slow to import.

    return open_container(file.anew(), reading, to_the_end=to_the_end)


def _read(sound: SoundFile, file: FromHere, reading: Reading) -> Iterator[Block]:
    rate = sound.samplerate
    done = min(round(reading.start * rate), sound.frames)
    try:
        for block in sndfile.blocks(sound, done):
            done += len(block.samples)
            yield block
    except SoundFileError as error:
        # Damage in a FLAC file shows only here. libsndfile stops at it, and FFmpeg reads on.
        try:
            yield from _open_with_ffmpeg(file, reading._replace(start=done / rate)).blocks
            return
        except AudioError:
            if not done:
                raise AudioError(f"it is damaged ({reason(error)})") from error
    file.raise_any_failure()
    if done < sound.frames:
        reading.warn(TRUNCATED.format(done / rate))


def _one_after_another(files: list[FromHere], reading: Reading) -> Iterator[Block]:
    begins = 0.0
    for file in files:
        warn = _prefixed(reading.warn, f"in the part that begins at {begins:.1f} s")
        with ExitStack() as resources:
            try:
                start, heard = max(reading.start - begins, 0), 0.0
                source = _open_seekable(file, Reading(resources, warn, start))
                if warning := tracks.unread_warning(source.listed, [source.number]):
                    warn(warning)
                for block in source.blocks:
                    heard += block.seconds
                    yield block
                begins += start + heard if heard else source.seconds or 0
            except AudioError as error:
                warn(str(error))


def _prefixed(warn: Warn, prefix: str) -> Warn:
    return lambda message: warn(f"{prefix}: {message}")


def _ending_in_warning(source: Source, reading: Reading) -> Source:
    def blocks() -> Iterator[Block]:
        seconds = reading.start
        for block in source.blocks:
            seconds += block.seconds
            yield block
        reading.warn(TRUNCATED.format(seconds))

    return source._replace(blocks=blocks())


def _usable(source: Source, warn: Warn) -> Source:
    def mended(block: Block) -> Block:
        is_number = np.abs(block.samples) <= LARGEST  # NaN fails this too.
        if not is_number.all():
            warn("some samples are not valid numbers and were treated as silence")
            block = block._replace(samples=np.where(is_number, block.samples, np.float32(0)))
        return block._replace(samples=without_spikes(block.samples))

    return source._replace(blocks=map(mended, source.blocks))
