"""Compressed audio and the sound of videos, through the FFmpeg libraries that PyAV ships."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import IO, cast

import av
import numpy as np

from asr_runtime.audio.pcm import to_floats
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
from asr_runtime.errors import AudioError
from asr_runtime.tensors import Floats

SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
# These state their length. For the others, FFmpeg's duration is a guess from the bit rate.
EXACT_DURATIONS = ("mov", "matroska", "flac", "caf")
# Gaps between timestamps become silence, so that subtitles stay in step with the picture.
SHORTEST_GAP = 0.1
LONGEST_GAP = 600.0  # A longer jump is a clock that was reset.
MISSING_SECONDS = 0.5
MOST_FAILURES_IN_A_ROW = 1000


def open_container(
    file: FromHere | Spool, resources: ExitStack, warn: Warn, *, to_the_end: bool = False
) -> Source:
    """`to_the_end` ignores the length in a WAV header."""
    options = {
        # A playlist must not make FFmpeg open other files or addresses.
        "protocol_whitelist": "none",
        "ignore_length": str(int(to_the_end)),
    }
    if isinstance(file, Spool):
        options["probesize"] = "32768"  # By default it waits for 5 MB before it decodes.
    try:
        opened = av.open(cast(IO[bytes], file), "r", options=options, metadata_errors="ignore")
    except av.FFmpegError as error:
        file.raise_any_failure()
        raise AudioError("it is not audio or video in a known format, or it is damaged") from error
    container = resources.enter_context(opened)
    if not container.streams.audio:
        raise AudioError("it has no sound track")
    stream = next(
        (s for s in container.streams.audio if s.disposition & av.stream.Disposition.default),
        container.streams.audio[0],
    )
    if stream.codec_context is None:
        raise AudioError("its sound is in an encoding that cannot be decoded")

    track = _Track(container, stream, file, warn)
    blocks = _joined(track.blocks())
    first = next(blocks, None)
    if first is None and (track.damaged or track.seconds):
        raise AudioError("none of its sound can be decoded; it is damaged or cut short")
    is_guess = not track.promised_seconds()
    return Source(itertools.chain([first] if first else [], blocks), track.seconds, is_guess)


class _Track:
    def __init__(
        self,
        container: av.container.InputContainer,
        stream: av.AudioStream,
        file: FromHere | Spool,
        warn: Warn,
    ) -> None:
        self._container = container
        self._stream = stream
        self._file = file
        self._warn = warn
        self.damaged = False
        self.seconds: float | None = None
        if stream.duration and stream.time_base:
            self.seconds = float(stream.duration * stream.time_base)
        elif container.duration:
            self.seconds = container.duration / av.time_base

    def blocks(self) -> Iterator[Block]:
        done = 0.0
        # Times count from the picture's start. Sound alone starts at its first sample.
        has_picture = any(
            not s.disposition & av.stream.Disposition.attached_pic
            for s in self._container.streams.video
        )
        expected = (self._container.start_time or 0) / av.time_base if has_picture else None
        for frame in self._frames():
            samples = _samples(frame)
            seconds = len(samples) / frame.rate
            if frame.time is not None:
                gap = 0 if expected is None else frame.time - expected
                if SHORTEST_GAP < gap < LONGEST_GAP and self._has_clock():
                    yield from _silence(gap, frame.rate, samples.shape[1])
                    done += gap
                expected = frame.time + seconds
            yield Block(samples, frame.rate)
            done += seconds

        self._file.raise_any_failure()
        if done and done < self.promised_seconds() - MISSING_SECONDS:
            self._warn(TRUNCATED.format(done))
        elif done and self.damaged:
            self._warn(DAMAGED)

    def _frames(self) -> Iterator[av.AudioFrame]:
        failures = 0
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from self._stream.decode(packet)
                    failures = 0
                except av.FFmpegError:
                    self.damaged = True
                    if (failures := failures + 1) > MOST_FAILURES_IN_A_ROW:
                        return
        except (av.FFmpegError, IndexError):  # PyAV raises IndexError if a new track appears.
            self.damaged = True

    def _has_clock(self) -> bool:
        """Bare streams count samples, which is no measure of time once their rate changes."""
        return self._container.format.name not in ("flac", "aac", "mp3", "ogg")

    def promised_seconds(self) -> float:
        # A container's own duration may be that of a picture that outlasts the sound.
        is_the_sounds = self._stream.duration or len(self._container.streams) == 1
        name = self._container.format.name
        has_frame_count = name == "mp3" and bool(self._stream.start_time)  # From a Xing header.
        is_exact = name.startswith(EXACT_DURATIONS) or has_frame_count
        return (self.seconds or 0) if is_the_sounds and is_exact else 0


def _samples(frame: av.AudioFrame) -> Floats:
    channels = frame.layout.nb_channels
    check_format(frame.rate, channels)
    dtype = SAMPLE_TYPES[frame.format.name.removesuffix("p")]
    if frame.format.is_planar and channels > 1:
        # PyAV reads past its table of planes for 8 channels or more, so they are interleaved first.
        (frame,) = (
            av.AudioResampler(frame.format.packed).resample(frame) if channels >= 8 else (frame,)
        )
    count = frame.samples * (1 if frame.format.is_planar else channels)
    planes = [np.frombuffer(cast(bytes, plane), dtype, count) for plane in frame.planes]
    samples = np.stack(planes, axis=1).reshape(-1, channels)
    return to_floats(samples)


def _silence(seconds: float, rate: int, channels: int) -> Iterator[Block]:
    length = round(seconds * rate)
    for start in range(0, length, rate):
        yield Block(np.zeros((min(rate, length - start), channels), np.float32), rate)


def _joined(blocks: Iterable[Block]) -> Iterator[Block]:
    """Codecs give a few milliseconds at a time; later stages want seconds."""
    for (rate, _), run in itertools.groupby(blocks, lambda b: (b.rate, b.samples.shape[1])):
        held: list[Floats] = []
        length = 0
        for block in run:
            held.append(block.samples)
            if (length := length + len(block.samples)) >= BLOCK_SECONDS * rate:
                yield Block(np.concatenate(held), rate)
                held, length = [], 0
        if held:
            yield Block(np.concatenate(held), rate)
