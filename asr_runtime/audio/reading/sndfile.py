"""WAV, FLAC, AIFF and their kin, through libsndfile, which starts quickly and seeks exactly."""

import re
from collections.abc import Iterator
from contextlib import ExitStack

from soundfile import SoundFile, SoundFileError

from asr_runtime.audio.reading.streams import FromHere
from asr_runtime.audio.source import BLOCK_SECONDS, Block, check_format

MP3 = re.compile(rb"ID3|\xff[\xe0-\xff]")
# FFmpeg refuses WAV and AIFF behind an ID3 tag, and MP3 with a free bit rate.
NOT_FOR_FFMPEG = re.compile(rb"RIF[FX]|FORM|\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff][\x00-\x0f]")
WITH_LAYOUTS = ("WAVEX", "RF64", "W64", "AIFF", "CAF", "FLAC")
OWN_ENCODINGS = (("AIFF", "PCM_24", "LITTLE"), ("AIFF", "PCM_32", "LITTLE"))  # FFmpeg lacks them.
UNKNOWN_LENGTH = 2**62


def untagged(file: FromHere) -> FromHere:
    """Without an ID3 tag in front, unless what follows is for FFmpeg."""
    if not (header := file.bytes_at(0, 10)).startswith(b"ID3"):
        return file
    size = sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:])))
    rest = file.anew(len(header) + size)
    return rest if NOT_FOR_FFMPEG.match(rest.bytes_at(0, 4)) else file


def recognise(file: FromHere, resources: ExitStack) -> SoundFile | None:
    # It stops at an MP3's estimated length, and prints its complaints as soon as it opens one.
    if MP3.match(start := file.bytes_at(0, 4)) and not NOT_FOR_FFMPEG.match(start):
        return None
    try:
        sound = resources.enter_context(SoundFile(file.anew()))
    except SoundFileError:
        return None
    check_format(sound.samplerate, sound.channels)
    return sound


def is_dependable(sound: SoundFile) -> bool:
    """Only FFmpeg knows channel layouts, keeps time across a hole in Ogg, and needs no length."""
    if (sound.format, sound.subtype, sound.endian) in OWN_ENCODINGS:
        return True
    has_layout = sound.channels > 2 and sound.format in WITH_LAYOUTS
    return not has_layout and sound.format != "OGG" and seconds(sound) is not None


def seconds(sound: SoundFile) -> float | None:
    return sound.frames / sound.samplerate if 0 <= sound.frames < UNKNOWN_LENGTH else None


def blocks(sound: SoundFile, first: int) -> Iterator[Block]:
    if first and sound.seekable():
        sound.seek(first)
    elif first:  # Such as GSM in a WAV file.
        for _ in sound.blocks(sound.samplerate, frames=first):
            pass
    size = round(BLOCK_SECONDS * sound.samplerate)
    while len(samples := sound.read(size, dtype="float32", always_2d=True)):
        yield Block(samples, sound.samplerate)
