"""Feeds a live stream off the event loop, while more audio arrives."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from asr_runtime.live.stream import Event, Stream
from asr_runtime.server.service import Service

HELD_BYTES = 2**20  # Past this a client is left to wait, so nothing is ever lost.


class Feeder:
    """All that arrives during one feed goes into the next, so a delay only costs partials."""

    def __init__(
        self, service: Service, stream: Stream, deliver: Callable[[list[Event]], Awaitable[None]]
    ) -> None:
        self.stream = stream
        self._service = service
        self._deliver = deliver
        self._audio = bytearray()
        self._feeding = asyncio.create_task(self._feed())

    async def add(self, pcm: bytes) -> None:
        self._audio += pcm
        if self._feeding.done() or len(self._audio) >= HELD_BYTES:
            await self._feeding
            self._feeding = asyncio.create_task(self._feed())

    async def finish(self) -> None:
        await self._feeding
        await self._deliver(await self._service.call(self.stream.finish))

    async def aclose(self) -> None:
        """Drops what is still held, and waits for the thread, which belongs to this place."""
        self._audio.clear()
        await asyncio.gather(self._feeding, return_exceptions=True)

    async def _feed(self) -> None:
        while self._audio:
            audio, self._audio = self._audio, bytearray()
            await self._deliver(await self._service.call(self.stream.feed, audio))
