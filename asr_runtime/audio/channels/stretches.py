"""Runs a filter that needs the sound on both sides over blocks of several channels."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from asr_runtime.audio.conditioner import FRAME
from asr_runtime.audio.source import Block
from asr_runtime.support.tensors import Floats


@dataclass
class StretchFilter:
    """Takes blocks at 16 kHz. A lone channel passes as it is."""

    apply: Callable[[Floats, bool], Floats]  # It is also told whether the samples are the last.
    # In frames.
    behind: int
    ahead: int
    fewest: int = 1  # New ones for each call.
    _held: Block | None = None
    _done: int = 0  # So many of the samples that are held are only context.

    def over(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            yield from self.feed(block)
        yield from self.finish()

    def feed(self, block: Block) -> Iterator[Block]:
        samples = block.samples
        if self._held and self._held.samples.shape[1] != samples.shape[1]:
            yield from self.finish()
        if samples.shape[1] == 1:
            yield block
            return
        samples = np.concatenate([self._held.samples, samples]) if self._held else samples
        ready, kept = (len(samples) // FRAME - self.ahead) * FRAME, 0
        if ready - self._done >= self.fewest * FRAME:
            yield block._replace(samples=self.apply(samples, False)[self._done : ready])
            kept = max(ready - self.behind * FRAME, 0)
            self._done = ready - kept
        self._held = block._replace(samples=samples[kept:])

    def finish(self) -> Iterator[Block]:
        if held := self._held:
            samples = self.apply(held.samples, True)[self._done : len(held.samples)]
            self._held, self._done = None, 0
            yield held._replace(samples=samples)
