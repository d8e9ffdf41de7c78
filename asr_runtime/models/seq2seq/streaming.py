"""An encoder-decoder whose encoder takes each block of audio once, and keeps its state."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.pool import CachePool, Slab, bytes_for
from asr_runtime.engine.sessions.session import Session
from asr_runtime.engine.sessions.state import CarriedState, state_layout
from asr_runtime.models.seq2seq.family import StreamingFamily, Window
from asr_runtime.models.seq2seq.model import Seq2SeqModel
from asr_runtime.models.seq2seq.protocol import Engine
from asr_runtime.support.tensors import Floats

# In frames. Blocks have one size, so that rounding never depends on how the audio arrived.
LIVE_BLOCK = 8
FILE_BLOCK = 128  # A block's attention grows with the square of its length.


class BlockEncoder:
    def __init__(self, graph: Path, family: StreamingFamily, placement: Placement) -> None:
        self.session = Session(graph, placement, spins=False)
        self.family = family
        self.pool = CachePool(self._allocate, 1)

    @contextmanager
    def start(self, block: int) -> Iterator[GrowingSpan]:
        with self.pool.lease(1) as slab:
            yield GrowingSpan(self, slab, block)

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        family = self.family
        return {
            "samples": (family.max_frames * family.frame_samples,),
            "frames": (family.delay + family.max_frames, family.encoder_width),
        }

    def _allocate(self, rows: int) -> Slab:
        sizes = {name: bytes_for(shape) for name, shape in self.shapes.items()}
        return Slab(rows, sizes | state_layout(self.session))


class GrowingSpan:
    def __init__(self, encoder: BlockEncoder, slab: Slab, block: int) -> None:
        self._family, self._block = encoder.family, block * encoder.family.frame_samples
        self._state = CarriedState(encoder.session, slab)
        self._samples, self._frames = (slab.view(*pair) for pair in encoder.shapes.items())
        self._taken = 0  # Samples that the state accounts for.

    def encode(self, samples: Floats) -> Floats:
        """All of their frames, which hold until the next call."""
        family = self._family
        if not np.array_equal(samples[: self._taken], self._samples[: self._taken]):
            self._state.reset()
            self._taken = 0
        while len(samples) - self._taken >= self._block:
            block = slice(self._taken, self._taken + self._block)
            self._run(samples[block], block.stop // family.frame_samples, advances=True)
            self._samples[block], self._taken = samples[block], block.stop
        # The last frames still wait for what follows, so they are drawn out without counting.
        rest = family.last_block(samples[self._taken :])
        end = max((self._taken + len(rest)) // family.frame_samples, 1)
        missing = (end + family.delay) * family.frame_samples - self._taken - len(rest)
        if len(rest := np.pad(rest, (0, missing))):
            self._run(rest, end, advances=False)
        frames: Floats = self._frames[family.delay :][:end]
        return frames

    def _run(self, samples: Floats, end: int, *, advances: bool) -> None:
        first, count = (n // self._family.frame_samples for n in (self._taken, len(samples)))
        arrays = {"block": self._family.block_input(samples)[None]}
        arrays["encoded_frames"] = self._frames[None, first : first + count]
        extent = {"position": np.array([first]), "end": np.array([end])}
        self._state.run(arrays | extent, advances=advances)


class StreamingSeq2SeqModel(Seq2SeqModel):
    """One worker runs it on all cores: open streams would keep it loaded beside a second copy."""

    def __init__(
        self, family: StreamingFamily, folder: Path, engine: Engine, placement: Placement
    ) -> None:
        super().__init__(family, engine, placement)
        self.info = replace(self.info, keeps_state=True, cores=1)
        self.blocks = BlockEncoder(folder / "encoder_block.onnx", family, placement)
        self._followed: GrowingSpan | None = None

    @contextmanager
    def follow(self) -> Iterator[StreamingSeq2SeqModel]:
        following = copy.copy(self)
        with self.blocks.start(LIVE_BLOCK) as following._followed:
            yield following

    def window(self, samples: Floats, *, exact: bool) -> Window:
        if self._followed:
            return self.family.window(self._followed.encode(samples), exact=True)
        with self.blocks.start(FILE_BLOCK) as span:
            return self.family.window(span.encode(samples).copy(), exact=True)
