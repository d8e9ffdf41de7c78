"""Chooses a decoder by a file's content: libsndfile where it is dependable, otherwise FFmpeg."""

import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import IO

import numpy as np
import soundfile

from asr_runtime.audio import ogg, wav
from asr_runtime.audio.source import (
    BLOCK_SECONDS,
    DAMAGED,
    TRUNCATED,
    Block,
    Source,
    Warn,
    check_format,
)
from asr_runtime.audio.streams import FromHere, Spool
from asr_runtime.errors import AudioError, reason

MP3 = re.compile(rb"ID3|\xff[\xe0-\xff]")
UNKNOWN_LENGTH = 2**62
# libsndfile shortens the length of a truncated AIFF, AU or Ogg file to fit, and says so only in its
# log. Without this pattern, all three lose their end with no warning.
CUT_SHORT = re.compile(r"(?:SSND|Data Size) *: \d+ \(should be|lacks an end-of-stream")


def open_file(file: IO[bytes], resources: ExitStack, warn: Warn) -> Source:
    if isinstance(file, io.TextIOBase):
        raise AudioError("it was opened as text; open it with mode 'rb'")
    if getattr(file, "closed", False):
        raise AudioError("the file is closed")
    if getattr(file, "seekable", bool)():
        source = _open_seekable(FromHere(file), resources, warn)
    else:
        source = _open_stream(resources.enter_context(Spool(file)), resources, warn)
    return source._replace(blocks=_finite(source.blocks, warn))


def _open_stream(spool: Spool, resources: ExitStack, warn: Warn) -> Source:
    """Decode while the bytes arrive where the format allows it, and otherwise from a copy."""
    from asr_runtime.audio.containers import open_container

    if spool.is_streamable():
        with suppress(AudioError):
            source = open_container(spool, resources, warn, to_the_end=True)
            spool.stop_copying()
            return Source(source.blocks, None)
    return _open_seekable(spool.whole(), resources, warn)


def _open_seekable(file: FromHere, resources: ExitStack, warn: Warn) -> Source:
    if not file.size:
        raise AudioError("it is empty")
    # libsndfile stops at an MP3's estimated length, and prints its complaints about damage.
    if MP3.match(file.bytes_at(0, 3)):
        with suppress(AudioError):
            return _open_with_ffmpeg(file, resources, warn)
    length = wav.check_length(file)
    if length is wav.Length.UNDERSTATED:
        with suppress(AudioError):
            source = _open_with_ffmpeg(file, resources, warn, to_the_end=True)
            warn("the WAV header gives a wrong length; the file was read to its end")
            return Source(source.blocks, None)
    try:
        sound = resources.enter_context(soundfile.SoundFile(file.anew()))
    except soundfile.SoundFileError:
        source = _open_with_ffmpeg(file, resources, warn)
        return _ending_in_warning(source, warn) if length is wav.Length.OVERSTATED else source

    check_format(sound.samplerate, sound.channels)
    seconds = sound.frames / sound.samplerate if 0 <= sound.frames < UNKNOWN_LENGTH else None
    source = Source(_read(sound, file, resources, warn), seconds)
    if sound.format == "OGG" and len(links := ogg.links(file)) > 1:
        return Source(_one_after_another(links, warn), None)
    if seconds is None:
        with suppress(AudioError):
            source = _open_with_ffmpeg(file, resources, warn)
    cut_short = length is wav.Length.OVERSTATED or CUT_SHORT.search(sound.extra_info)
    return _ending_in_warning(source, warn) if cut_short else source


def _open_with_ffmpeg(
    file: FromHere, resources: ExitStack, warn: Warn, *, to_the_end: bool = False
) -> Source:
    from asr_runtime.audio.containers import open_container  # PyAV is slow to import.

    return open_container(file.anew(), resources, warn, to_the_end=to_the_end)


def _read(
    sound: soundfile.SoundFile, file: FromHere, resources: ExitStack, warn: Warn
) -> Iterator[Block]:
    done = 0
    try:
        size = round(BLOCK_SECONDS * sound.samplerate)
        while len(samples := sound.read(size, dtype="float32", always_2d=True)):
            done += len(samples)
            yield Block(samples, sound.samplerate)
    except soundfile.SoundFileError as error:
        # libsndfile gives up at the first damage; FFmpeg can read past it.
        try:
            yield from _after(done / sound.samplerate, _open_with_ffmpeg(file, resources, warn))
            return
        except AudioError:
            if not done:
                raise AudioError(f"it is damaged ({reason(error)})") from error
    file.raise_any_failure()
    if done < sound.frames < UNKNOWN_LENGTH:
        warn(TRUNCATED.format(done / sound.samplerate))


def _one_after_another(files: list[FromHere], warn: Warn) -> Iterator[Block]:
    for file in files:
        with ExitStack() as resources:
            try:
                yield from _open_seekable(file, resources, warn).blocks
            except AudioError:
                warn(DAMAGED)


def _after(seconds: float, source: Source) -> Iterator[Block]:
    for samples, rate in source.blocks:
        skipped = min(round(seconds * rate), len(samples))
        seconds -= skipped / rate
        yield Block(samples[skipped:], rate)


def _ending_in_warning(source: Source, warn: Warn) -> Source:
    def blocks() -> Iterator[Block]:
        seconds = 0.0
        for block in source.blocks:
            seconds += len(block.samples) / block.rate
            yield block
        warn(TRUNCATED.format(seconds))

    return source._replace(blocks=blocks())


def _finite(blocks: Iterator[Block], warn: Warn) -> Iterator[Block]:
    for samples, rate in blocks:
        # The bound also keeps squares of samples finite, and NaN fails it.
        usable = np.abs(samples) <= 2.0**32
        if not usable.all():
            warn("some samples are not valid numbers and were treated as silence")
            samples = np.where(usable, samples, np.float32(0))
        yield Block(samples, rate)
