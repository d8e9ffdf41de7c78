"""Compressed audio and the sound of videos, through the FFmpeg libraries that PyAV ships."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Any, cast

import av
import numpy as np

from asr_runtime.audio.channels.tracks import others
from asr_runtime.audio.reading.pcm import to_floats
from asr_runtime.audio.reading.streams import FromHere, Spool
from asr_runtime.audio.reading.timeline import Losses, Stamped, Timeline, is_reset
from asr_runtime.audio.source import (
    BLOCK_SECONDS,
    TRUNCATED,
    Block,
    Reading,
    Source,
    Track,
    check_format,
    check_track,
)
from asr_runtime.errors import AudioError
from asr_runtime.support.tensors import Floats

SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
# These state their length. For the others, FFmpeg's duration is a guess from the bit rate.
EXACT_DURATIONS = ("mov", "matroska", "flac", "caf")
# These land exactly where they seek to. In the others, packets are passed over without decoding.
INDEXED = ("mov", "matroska")
BARE = ("aac", "mp3", "ac3", "eac3")  # FFmpeg counts their frames, so it sees no gaps.
# Their times count samples, which is no measure once the rate changes.
COUNTED = (*BARE, "flac", "ogg")
PREROLL = 1.0  # Seconds that a decoder is given to settle after a seek.
MISSING_SECONDS = 0.5
# A longer jump ahead is a clock that was reset, unless the file states a length that holds it.
LONGEST_GAP, LONGEST_STATED_GAP = 600.0, 6 * 3600.0
MOST_FAILURES_IN_A_ROW = 1000
# What marks a track as an alternative to the others.
ALTERNATIVE_ROLES = (
    "dub",
    "comment",
    "karaoke",
    "hearing_impaired",
    "visual_impaired",
    "descriptions",
)
ALTERNATIVE_TITLE = re.compile(r"[ck]omment|descri|interpret|translat|\bdub", re.IGNORECASE)
# Tags come in any code page. PyAV 19, which needs Python 3.12, always reads them in this way.
LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}
)


def open_container(file: FromHere | Spool, reading: Reading, *, to_the_end: bool = False) -> Source:
    """`to_the_end` ignores the length in a WAV header."""
    options = {
        # A playlist must not make FFmpeg open other files or addresses.
        "protocol_whitelist": "none",
        "ignore_length": str(int(to_the_end)),
    }
    if isinstance(file, Spool):
        options["probesize"] = "32768"  # By default it waits for 5 MB before it decodes.
    try:
        opened = av.open(cast(IO[bytes], file), "r", options=options, **LENIENT_TAGS)
    except av.FFmpegError as error:
        file.raise_any_failure()
        raise AudioError("it is not audio or video in a known format, or it is damaged") from error
    container = reading.resources.enter_context(opened)
    streams = list(container.streams.audio)
    stream = _choose_track(streams, reading.track)
    number = streams.index(stream) + 1
    listed = _listed(streams, stream) if reading.track is None else ()
    track = _Track(container, stream, file, reading)
    blocks = _joined(track.blocks() if stream.codec_context else ())
    first = next(blocks, None)
    problem = None
    if stream.codec_context is None:
        problem = "its sound is in an encoding that cannot be decoded"
    elif not track.has_sound and (track.is_damaged or track.seconds):
        problem = "none of its sound can be decoded; it is damaged or cut short"
    if problem and not (reading.is_one_of_all and len(streams) > 1):
        raise AudioError(
            f"{problem}; {unread}" if (unread := others(listed, [number])) else problem
        )
    if problem:
        reading.warn(f"{problem}, so track {reading.track} is left out")
    blocks = itertools.chain([first] if first else [], blocks)
    channels = max(stream.codec_context.layout.nb_channels, 1) if stream.codec_context else 1
    is_guess = not track.promised_seconds
    return Source(blocks, track.seconds, is_guess, len(streams), channels, number, listed)


def _choose_track(streams: list[av.AudioStream], number: int | None) -> av.AudioStream:
    if not streams:
        raise AudioError("it has no sound track")
    if number is None:
        defaults = (s for s in streams if s.disposition & av.stream.Disposition.default)
        return next(defaults, streams[0])
    check_track(number, len(streams))
    return streams[number - 1]


def _listed(streams: list[av.AudioStream], chosen: av.AudioStream) -> tuple[Track, ...]:
    def track(number: int, stream: av.AudioStream) -> Track:
        language, title = tags = _tag(stream, "language"), _tag(stream, "title")
        details = ", ".join(tag for tag in tags if tag and tag.isprintable())
        is_alternative = (
            len({language, _tag(chosen, "language")} - {""}) > 1
            or ALTERNATIVE_TITLE.search(title)
            or any(stream.disposition & av.stream.Disposition[role] for role in ALTERNATIVE_ROLES)
        )
        name = f"track {number} ({details})" if details else f"track {number}"
        return Track(number, name, stream is not chosen and not is_alternative)

    return tuple(itertools.starmap(track, enumerate(streams, 1)))


def _tag(stream: av.AudioStream, key: str) -> str:
    value = stream.metadata.get(key) or stream.metadata.get(key.upper(), "")
    return "" if value == "und" else value[:40]


class _Track:
    def __init__(
        self,
        container: av.container.InputContainer,
        stream: av.AudioStream,
        file: FromHere | Spool,
        reading: Reading,
    ) -> None:
        self._container = container
        self._stream = stream
        self._file = file
        self._reading = reading
        self._format = container.format.name
        self._losses = Losses(reading.warn, reading.end, is_measured=self._format not in BARE)
        reading.resources.callback(self._losses.report)
        self.has_sound = False
        self.is_damaged = False  # Since the last frame that was decoded.
        self._origin = 0.0  # The timestamp at which the recording's time is 0.
        self._is_before_start = False
        self._reached = 0.0  # The end of the last packet, decodable or not.
        self.seconds: float | None = None
        # Matroska states only the length of its longest track, which may be the picture.
        self._has_own_length = bool(stream.duration) and not self._format.startswith("matroska")
        if self._has_own_length and stream.duration and stream.time_base:
            self.seconds = float(stream.duration * stream.time_base)
        elif container.duration:
            self.seconds = container.duration / av.time_base
        has_frame_count = self._format == "mp3" and bool(stream.start_time)  # From a Xing header.
        is_exact = self._format.startswith(EXACT_DURATIONS) or has_frame_count
        self.promised_seconds = (self.seconds or 0) if is_exact else 0
        stated = (container.duration or 0) / av.time_base if self._format.startswith(INDEXED) else 0
        self._longest_gap = min(max(stated, LONGEST_GAP), LONGEST_STATED_GAP)
        self._skipped_to: float | None = None  # The end of the last packet before the start.

    def blocks(self) -> Iterator[Block]:
        timeline = Timeline(self._losses, self._reading.start, self._longest_gap)
        yield from timeline.follow(self._stamped_frames())
        self._file.raise_any_failure()
        self._losses.report()
        missing, end = self.promised_seconds - self._reached, timeline.position
        if not self.has_sound or end >= self._reading.end:
            return
        if missing > MISSING_SECONDS and self._format in BARE and self._losses.count:
            self._reading.warn(f"the file has {missing:.1f} s less sound than its header says")
        elif missing > MISSING_SECONDS:
            self._reading.warn(TRUNCATED.format(end))
        elif self.is_damaged:
            self._reading.warn(
                f"the file is damaged or cut short; nothing after {end:.1f} s could be read"
            )

    def _stamped_frames(self) -> Iterator[Stamped]:
        frames = self._frames()
        if (first := next(frames, None)) is None:
            return
        self.has_sound, self._origin, rate = True, self._find_origin(first), first.rate
        seeks = first.time is not None and first.time - self._origin < self._reading.start - PREROLL
        if seeks:
            self._seek()
            frames = self._frames()
        else:
            frames = itertools.chain([first], frames)
        has_clock = True
        for frame in frames:
            has_clock &= frame.rate == rate or self._format not in COUNTED
            time = frame.time - self._origin if has_clock and frame.time is not None else None
            yield Stamped(_block(frame), time, self.is_damaged, seeks)
            self.is_damaged = False

    def _find_origin(self, first: av.AudioFrame) -> float:
        """Pictures and other tracks share one clock. Sound alone starts at its first sample."""
        streams = self._container.streams
        pictures = (not s.disposition & av.stream.Disposition.attached_pic for s in streams.video)
        shared = (self._container.start_time or 0) / av.time_base
        is_shared = any(pictures) or len(streams.audio) > 1 or self.is_damaged
        own = first.time or 0.0
        return shared if is_shared and own - shared < self._longest_gap else own

    def _seek(self) -> None:
        self._is_before_start = True
        if self._format.startswith(INDEXED) and isinstance(self._file, FromHere):
            with suppress(av.FFmpegError):
                time = self._origin + self._reading.start - PREROLL
                self._container.seek(round(time * av.time_base))
        self._stream.codec_context.flush_buffers()

    def _frames(self) -> Iterator[av.AudioFrame]:
        failures = 0
        try:
            for packet in self._packets():
                try:
                    yield from self._stream.decode(packet)
                    failures = 0
                except av.FFmpegError:
                    self.is_damaged = True
                    if (failures := failures + 1) > MOST_FAILURES_IN_A_ROW:
                        self._reached = np.inf
                        return
        except (av.FFmpegError, IndexError):  # PyAV raises IndexError if a new track appears.
            self.is_damaged = True

    def _packets(self) -> Iterator["av.Packet[av.AudioStream]"]:
        every_track = self.promised_seconds and not self._has_own_length
        for packet in self._container.demux(*([] if every_track else [self._stream])):
            is_ours = packet.stream is self._stream
            if packet.pts is not None and packet.time_base:
                unit = float(packet.time_base)
                end = (packet.pts + (packet.duration or 0)) * unit
                self._reached = max(self._reached, end)
                if is_ours and self._is_before_start:
                    self._pass_over(packet.pts * unit, end)
            if is_ours and not self._is_before_start:
                yield cast("av.Packet[av.AudioStream]", packet)

    def _pass_over(self, start: float, end: float) -> None:
        """Time is kept across resets just as it would be if these packets were decoded."""
        if self._skipped_to is not None and is_reset(start - self._skipped_to, self._longest_gap):
            self._origin += start - self._skipped_to
        self._skipped_to = end
        self._is_before_start = end - self._origin < self._reading.start - PREROLL


def _block(frame: av.AudioFrame) -> Block:
    channels = frame.layout.nb_channels
    check_format(frame.rate, channels)
    layout = tuple(channel.name for channel in frame.layout.channels) if channels > 2 else ()
    return Block(_samples(frame, channels), frame.rate, layout)


def _samples(frame: av.AudioFrame, channels: int) -> Floats:
    dtype = SAMPLE_TYPES[frame.format.name.removesuffix("p")]
    # PyAV reads past its table of planes for 8 channels or more, so they are interleaved first.
    if frame.format.is_planar and channels >= 8:
        (frame,) = av.AudioResampler(frame.format.packed).resample(frame)
    count = frame.samples * (1 if frame.format.is_planar else channels)
    planes = [np.frombuffer(cast(bytes, plane), dtype, count) for plane in frame.planes]
    samples = np.stack(planes, axis=1).reshape(-1, channels)
    return to_floats(samples)


def _joined(blocks: Iterable[Block]) -> Iterator[Block]:
    """Codecs give a few milliseconds at a time; later stages want seconds."""
    runs = itertools.groupby(blocks, lambda b: (b.rate, b.layout, b.samples.shape[1]))
    for (rate, layout, _), run in runs:
        held: list[Floats] = []
        length = 0
        for block in run:
            held.append(block.samples)
            if (length := length + len(block.samples)) >= BLOCK_SECONDS * rate:
                yield Block(np.concatenate(held), rate, layout)
                held, length = [], 0
        if held:
            yield Block(np.concatenate(held), rate, layout)
