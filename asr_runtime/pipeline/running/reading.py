"""Reads one input, and cuts each of its channels into spans for the model."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any, TypeAlias

from asr_runtime.audio.channels.overlaps import Unmixed, separate
from asr_runtime.audio.reading.inputs import Audio, open_audio
from asr_runtime.audio.resampling import resampled
from asr_runtime.audio.source import Block
from asr_runtime.audio.speech.detector import VoiceDetector
from asr_runtime.audio.speech.joining import SpanJoiner
from asr_runtime.audio.speech.segmenter import Segmenter
from asr_runtime.audio.speech.spans import SPAN_PAUSE, Span, SpanCutter
from asr_runtime.errors import AsrError, AudioError, containing_faults
from asr_runtime.options.selection import Selection
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.no_speech import cannot_be_speech
from asr_runtime.pipeline.running.messages import (
    Ended,
    Message,
    Opened,
    Passed,
    Speech,
    Talked,
    Voices,
    Warned,
)
from asr_runtime.support.tensors import SAMPLE_RATE
from asr_runtime.transcript.speakers import speaker_label

if TYPE_CHECKING:
    from asr_runtime.pipeline.running.speakers import PhraseQueue, SpeakerFinder

Submit: TypeAlias = Callable[[Span], Future[Any]]


def read(
    audio: Audio, submit: Submit, config: DecodeConfig, finder: SpeakerFinder | None
) -> Generator[Message, None, None]:
    """Audio that is damaged further on is still transcribed up to there."""
    with ExitStack() as resources:

        def open_channel(name: str | None) -> _Channel:
            phrases = resources.enter_context(closing(finder.follow())) if finder else None
            return _Channel(name, config, submit, phrases)

        try:
            with containing_faults():
                yield from _messages(audio, config, open_channel)
        except AsrError as error:
            yield Ended(0.0, error)


def _messages(
    audio: Audio, config: DecodeConfig, open_channel: Callable[[str | None], _Channel]
) -> Iterator[Message]:
    options, error = config.options, None
    channels: list[_Channel] = []
    warnings: list[str] = []
    settled = options.start
    try:
        with open_audio(audio, options.sample_rate, warnings.append, options.selection) as source:
            for block in resampled(source.blocks):
                parts = _by_speaker(block, options.selection)
                if not channels:
                    channels = [open_channel(name) for name in parts]
                    yield Opened(source.seconds, source.is_guess, len(channels), source.digest)
                while warnings:
                    yield Warned(warnings.pop(0))
                for channel in channels:
                    yield from channel.feed(parts[channel.name], settled if channels[1:] else None)
                yield Passed(settled := min(channel.settled_seconds for channel in channels))
    except AudioError as failure:
        error = failure
    if options.split_channels and len(channels) == 1 and not options.diarizes:
        warnings.append("it has only one channel, so all of its speech is one speaker's")
    yield from map(Warned, warnings)
    for channel in channels:
        yield from channel.finish(settled if channels[1:] else None)
    for channel in channels:  # Only now, so that the last spans are decoded meanwhile.
        yield from channel.voices(finishes=True)
    yield Ended(max((channel.seconds for channel in channels), default=settled), error)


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
    def __init__(
        self, name: str | None, config: DecodeConfig, submit: Submit, phrases: PhraseQueue | None
    ) -> None:
        self.name = name
        self._submit, self._phrases = submit, phrases
        self._cutter = cutter = SpanCutter(config.info.span_seconds, SPAN_PAUSE)
        cutter.offset = round(config.options.start * SAMPLE_RATE)
        detector = VoiceDetector() if config.options.vad else None
        self._segmenter = Segmenter(cutter, detector)
        self._joiner = SpeechJoiner(config.info.joined_seconds)
        self._unmixed = Unmixed(cutter.offset)

    @property
    def seconds(self) -> float:
        return self._segmenter.seconds

    @property
    def settled_seconds(self) -> float:
        held = self._joiner.held
        return held[0].start if held else self._cutter.settled_seconds

    def feed(self, block: Block, settled: float | None) -> Iterator[Message]:
        """`settled` is how far all channels have come, where there are several."""
        self._unmixed.add(block.samples)
        if self._phrases:
            self._phrases.feed(block)
        spans = self._segmenter.feed(block)
        yield from self.voices(finishes=False)
        yield from self._speech(spans, self._cutter.settled_seconds, settled)
        self._unmixed.drop_before(self._cutter.offset)

    def finish(self, settled: float | None) -> Iterator[Message]:
        return self._speech(self._segmenter.finish(), math.inf, settled)

    def voices(self, *, finishes: bool) -> Iterator[Message]:
        for phrase in self._phrases.take(finishes=finishes) if self._phrases else ():
            yield Voices(self.name, phrase)

    def _speech(self, cut: list[Span], reached: float, settled: float | None) -> Iterator[Message]:
        """No span that is still to be cut begins before `reached`."""
        heard: list[Span] = []
        for span in cut:
            if (samples := self._unmixed.of(span)) is None or cannot_be_speech(span):
                heard.append(span)
                continue
            parts, mixed, apart, shared = separate(span, samples)
            heard += parts
            yield Talked(mixed, apart, shared)
        spans = self._joiner.feed(heard, reached)
        for at, span in enumerate(spans, 1):
            own = min([span.end, *(later.start for later in (*spans[at:], *self._joiner.held))])
            yield Speech(self.name, self._submit(span), own if settled is None else settled)
