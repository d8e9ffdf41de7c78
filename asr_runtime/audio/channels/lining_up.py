"""Lines up tracks and channels that are each one speaker's, as the channels of one source."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from asr_runtime.audio.conditioner import FRAME, Conditioner
from asr_runtime.audio.source import Block, Source, check_format
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

BLOCK_SAMPLES = 64 * FRAME


def side_by_side(tracks: Sequence[Source], *, split: bool) -> Iterator[Block]:
    """At 16 kHz, with a channel for each track or, if `split`, for each channel of each."""
    readers = [_TrackReader(track, split=split) for track in tracks]
    check_format(SAMPLE_RATE, sum(reader.channels for reader in readers))
    while True:
        parts = [part for reader in readers for part in reader.read(BLOCK_SAMPLES)]
        if not (length := max(map(len, parts))):
            return
        padded = [np.pad(part, (0, length - len(part))) for part in parts]
        yield Block(np.stack(padded, axis=1), SAMPLE_RATE)


class _TrackReader:
    def __init__(self, track: Source, *, split: bool) -> None:
        first = next(blocks := track.blocks, None)
        channels = first.samples.shape[1] if first else track.channels
        self.channels = channels if split else 1
        self._blocks = chain([first] if first else [], blocks)
        self._conditioners = [Conditioner() for _ in range(self.channels)]
        self._held: list[Floats] = [np.empty(0, np.float32)] * self.channels

    def read(self, count: int) -> list[Floats]:
        """That many samples of each channel, or fewer at the end."""
        while min(map(len, self._held)) < count:
            block = next(self._blocks, None)
            for index, conditioner in enumerate(self._conditioners):
                more = conditioner.feed(self._own(block, index)) if block else conditioner.finish()
                self._held[index] = np.concatenate([self._held[index], more])
            if block is None:
                break
        taken, self._held = [h[:count] for h in self._held], [h[count:] for h in self._held]
        return taken

    def _own(self, block: Block, index: int) -> Block:
        """If the number of channels changes, the last speaker gets any that are added."""
        samples = block.samples[:, index : None if index == self.channels - 1 else index + 1]
        return Block(samples if samples.shape[1] else 0 * block.samples[:, :1], block.rate)
