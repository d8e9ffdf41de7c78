"""Turns blocks of live audio into events. It has no clock and no thread: its time is samples."""

import logging
import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from operator import attrgetter
from typing import Self, TypeAlias

from numpy.typing import ArrayLike

from asr_runtime.audio.channels.live import LiveSeparator
from asr_runtime.audio.reading.blocks import BlockReader
from asr_runtime.audio.source import BLOCK_SECONDS, Block
from asr_runtime.errors import AsrError, AudioError
from asr_runtime.options import Options
from asr_runtime.pipeline.live.channel import LiveChannel
from asr_runtime.pipeline.transcriber import Transcriber
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from asr_runtime.transcript import Partial, Segment

Event: TypeAlias = Segment | Partial

log = logging.getLogger("asr_runtime")


class Stream:
    """One source's live audio. Use it from one thread at a time."""

    def __init__(
        self,
        transcriber: Transcriber,
        options: Options,
        *,
        device_rate: float | None = None,
        hurries: bool = False,
    ) -> None:
        """Blocks come at the `device_rate`, where known voices have the options' sample rate.

        If it `hurries`, a final has less context, and a second model hears only its doubts.
        """
        self._transcriber, self._options, self._hurries = transcriber, options, hurries
        self._speakers = transcriber.live_speakers(options) if options.diarizes else None
        self._leases = ExitStack()
        self._release = weakref.finalize(self, self._leases.close)
        self._channels = [first := self._open_channel(0)]
        self.given_language = first.config.given_language
        self._sample_rate = device_rate or options.sample_rate
        self._blocks = BlockReader()
        self._separator: LiveSeparator | None = None
        self._has_begun = False
        self._segments: list[Segment] = []  # Until they are returned.
        for warning in first.config.warnings:
            log.warning(warning)

    @property
    def seconds(self) -> float:
        """How much audio has been heard."""
        return self._channels[0].seconds

    @property
    def is_idle(self) -> bool:
        """Whether no utterance is under way."""
        return all(channel.is_idle for channel in self._channels)

    @property
    def settled_samples(self) -> int:
        """How many of those that were fed have had their Segments, or get them from `settle`."""
        return round(min(each.settled_seconds for each in self._channels) * self._sample_rate)

    def feed(self, samples: ArrayLike | bytes) -> list[Event]:
        """Take a block of any size and layout; bytes are 16-bit mono PCM.

        Returns the Segments that it completes, and then at most one Partial for each split channel.
        """
        self._check_open()
        if self._options.split_channels and isinstance(samples, bytes | bytearray):
            raise AudioError("bytes are mono; with split_channels, feed [samples, channels] arrays")
        block, size = self._blocks.read(samples), round(BLOCK_SECONDS * self._sample_rate)
        if self._options.split_channels and len(block):
            self._split_into(block.shape[1])
        with self._priority.claim():
            for start in range(0, len(block), size):
                if self._separator:
                    self._deal(self._separator.feed(block[start : start + size]))
                else:
                    self._channels[0].feed(Block(block[start : start + size], self._sample_rate))
            self._finalise()
            partials = [channel.look_ahead() for channel in self._channels]
        return [*self._take_segments(), *filter(None, partials)]

    def finish(self) -> list[Event]:
        """End the utterance now. The stream can go on afterwards."""
        self._check_open()
        with self._priority.claim():
            self._deal(self._separator.finish() if self._separator else ())
            for channel in self._channels:
                channel.finish()
            self._finalise()
        return self._take_segments()

    def settle(self) -> list[Event]:
        """Before another stream takes over: Segments that only wait to be joined with more."""
        with self._priority.claim():
            for channel in self._channels:
                channel.settle()
            self._finalise()
        return self._take_segments()

    def close(self) -> None:
        """Give back what it holds of the model, as dropping it does. Call `finish` first."""
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if not self._release.alive:
            raise AsrError("this stream is closed; start another")

    def _open_channel(self, index: int) -> LiveChannel:
        options, speakers = self._options, self._speakers and self._speakers()
        call = self._leases.enter_context(self._transcriber.open_live(options))
        self._priority, channel = call.priority, index if options.split_channels else None
        return LiveChannel(
            call.finals, call.partials, options, channel, speakers, hurries=self._hurries
        )

    def _split_into(self, count: int) -> None:
        if not self._has_begun:
            self._channels += [self._open_channel(index) for index in range(1, count)]
            self._separator = LiveSeparator(self._sample_rate, count) if count > 1 else None
            self._has_begun = True
        elif count != len(self._channels):
            raise AudioError(
                f"this block has {count} channels, and the first had {len(self._channels)}; "
                "with split_channels, all must be [samples, channels] with the same channels"
            )

    def _deal(self, separated: Iterable[Floats]) -> None:
        for samples in separated:
            for channel, own in zip(self._channels, samples.T, strict=True):
                channel.feed(Block(own[:, None], SAMPLE_RATE))

    def _finalise(self) -> None:
        for channel in self._channels:
            channel.finalise(self._segments)

    def _take_segments(self) -> list[Event]:
        segments, self._segments = self._segments, []
        return [*(sorted(segments, key=attrgetter("end")) if self._separator else segments)]
