"""Reads one input and cuts it into spans, for each of its speakers' channels by itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from asr_runtime.audio.inputs import Audio, open_audio
from asr_runtime.audio.source import Block, Source
from asr_runtime.errors import AsrError, AudioError
from asr_runtime.pipeline.config import DecodeConfig
from asr_runtime.pipeline.no_speech import cannot_be_speech
from asr_runtime.pipeline.result import SpanResult
from asr_runtime.selection import Selection
from asr_runtime.tensors import SAMPLE_RATE
from asr_runtime.transcript.speakers import speaker_label
from asr_runtime.vad.detector import VoiceDetector
from asr_runtime.vad.joining import SpanJoiner
from asr_runtime.vad.segmenter import Segmenter
from asr_runtime.vad.spans import Span, SpanCutter

if TYPE_CHECKING:
    from asr_runtime.speakers.diarization import Diarization
    from asr_runtime.speakers.diarizer import Diarizer

Submit: TypeAlias = Callable[[Span], Future[list[SpanResult]]]

SPAN_PAUSE = 1.5  # Seconds of silence that end a span.


@dataclass(frozen=True)
class Chunk:
    """The next part of an input: its start, a span, silence that was passed, or its end."""

    seconds: float | None = None  # No later chunk has speech before this; None for the start.
    source: Source | None = None
    results: Future[list[SpanResult]] | None = None
    speaker: str | None = None
    channels: int = 0  # How many are cut by themselves, where this chunk says.
    finished: bool = False
    diarization: Diarization | None = None
    # What reading has met by here. The caller learns of it in turn, not ahead of the text.
    warnings: tuple[str, ...] = ()
    error: AsrError | None = None


def cut_into_chunks(
    audio: Audio,
    sample_rate: float,
    selection: Selection,
    config: DecodeConfig,
    submit: Submit,
    diarization: Diarization | None = None,
) -> Generator[Chunk, None, None]:
    channels: dict[str | None, _Channel] = {}
    warnings: dict[str, None] = {}
    source = error = None
    settled = selection.start

    def channel_of(speaker: str | None) -> _Channel:
        diarizer = diarization.channel(speaker) if diarization else None
        return _Channel(config, selection.start, diarizer)

    def chunks(speaker: str | None, spans: list[Span]) -> Iterator[Chunk]:
        for span in spans:
            seconds = span.end if len(channels) == 1 else settled
            yield Chunk(seconds, source, submit(span), speaker, warnings=tuple(warnings))

    try:
        with open_audio(audio, sample_rate, warnings.setdefault, selection) as source:
            for block in source.blocks:
                parts = _by_speaker(block, selection)
                channels = channels or {name: channel_of(name) for name in parts}
                for speaker, channel in channels.items():
                    yield from chunks(speaker, channel.feed(parts[speaker]))
                settled = min(channel.settled_seconds for channel in channels.values())
                yield Chunk(settled, source, channels=len(channels), warnings=tuple(warnings))
    except AudioError as failure:
        error = failure
    if selection.split_channels and len(channels) == 1 and not diarization:
        warnings.setdefault("it has only one channel, so all of its speech is one speaker's")
    for speaker, channel in channels.items():
        yield from chunks(speaker, channel.finish())
    for channel in channels.values():  # Only now, so that the last spans are decoded meanwhile.
        channel.finish_speakers()
    seconds = max((channel.seconds for channel in channels.values()), default=settled)
    yield Chunk(seconds, source, finished=True, warnings=tuple(warnings), error=error)


def _by_speaker(block: Block, selection: Selection) -> dict[str | None, Block]:
    if not selection.has_speakers:
        return {None: block}
    return {
        speaker_label(index): Block(samples[:, None], block.rate)
        for index, samples in enumerate(block.samples.T)
    }


class SpeechJoiner(SpanJoiner):
    def feed(self, spans: Iterable[Span], settled: float) -> list[Span]:
        """Once joined, a cough would pass for part of the speech."""
        return super().feed((span for span in spans if not cannot_be_speech(span)), settled)


class _Channel:
    def __init__(self, config: DecodeConfig, start: float, diarizer: Diarizer | None) -> None:
        self._diarizer = diarizer
        self._cutter = cutter = SpanCutter(config.info.span_seconds, SPAN_PAUSE)
        cutter.offset = round(start * SAMPLE_RATE)
        detector = VoiceDetector() if config.options.vad else None
        self._segmenter = Segmenter(cutter, detector, diarizer.feed if diarizer else None)
        self._joiner = SpeechJoiner(config.info.joined_seconds)

    @property
    def seconds(self) -> float:
        return self._segmenter.seconds

    @property
    def settled_seconds(self) -> float:
        held = self._joiner.held
        return held[0].start if held else self._cutter.settled_seconds

    def feed(self, block: Block) -> list[Span]:
        return self._joiner.feed(self._segmenter.feed(block), self._cutter.settled_seconds)

    def finish(self) -> list[Span]:
        return self._joiner.feed(self._segmenter.finish(), math.inf)

    def finish_speakers(self) -> None:
        if self._diarizer:
            self._diarizer.finish()
