"""Feeds a live stream off the event loop, while more audio arrives."""

import asyncio
from collections.abc import Awaitable, Callable

import numpy as np

from asr_runtime.apps.server.records import note_audio, noted
from asr_runtime.apps.server.service import Service
from asr_runtime.pipeline.live.stream import Event, Stream
from asr_runtime.support.tensors import Floats

HELD_SAMPLES = 2**19  # Past this a client is left to wait, so nothing is ever lost.


class Feeder:
    """All that arrives during one feed goes into the next, so a delay only costs partials."""

    def __init__(
        self, service: Service, stream: Stream, deliver: Callable[[list[Event]], Awaitable[None]]
    ) -> None:
        self.stream = stream
        self._model: str = noted("model")
        self._service = service
        self._deliver = deliver
        self._blocks: list[Floats] = []
        self._held = 0
        self._unsettled: Floats = np.empty(0, np.float32)  # The end of what has been fed.
        self._fed = 0
        self._repeated = 0.0  # Seconds that another stream has heard and counted.
        self._feeding = asyncio.create_task(self._feed())

    async def add(self, mono: Floats) -> None:
        for start in range(0, len(mono), HELD_SAMPLES):
            self._blocks.append(block := mono[start : start + HELD_SAMPLES])
            self._held += len(block)
            if self._feeding.done() or self._held >= HELD_SAMPLES:
                await self._feeding
                self._feeding = asyncio.create_task(self._feed())

    async def drain(self) -> None:
        await self._feeding

    async def finish(self) -> None:
        await self.drain()
        await self._deliver(await self._service.call(self.stream.finish))

    async def hand_over(self) -> Floats:
        """The audio that another stream must hear, to go on where this one stops."""
        await self.drain()
        await self._deliver(await self._service.call(self.stream.settle))
        return self._unsettled

    async def take_over(self, unsettled: Floats) -> None:
        await self.add(unsettled)
        await self.drain()
        self._repeated = self.stream.seconds

    async def aclose(self) -> None:
        """Drops what is still held, and waits for the thread, which belongs to this place."""
        self._blocks.clear()
        await asyncio.gather(self._feeding, return_exceptions=True)
        self.stream.close()
        note_audio(self._model, self.stream.seconds - self._repeated)

    async def _feed(self) -> None:
        while self._blocks:
            audio, self._blocks, self._held = np.concatenate(self._blocks), [], 0
            events = await self._service.call(self.stream.feed, audio)
            self._fed += len(audio)
            kept = np.concatenate([self._unsettled, audio])
            self._unsettled = kept[max(len(kept) - self._fed + self.stream.settled_samples, 0) :]
            await self._deliver(events)
