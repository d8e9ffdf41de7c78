"""Live audio over a WebSocket: 16-bit PCM in, and the `jsonl` events out."""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from starlette.types import Message
from starlette.websockets import WebSocketState

from asr_runtime.live.stream import Event, Stream
from asr_runtime.options import DEFAULT_PAUSE
from asr_runtime.server.errors import Refusal, refusal_for
from asr_runtime.server.fields import Fields
from asr_runtime.server.service import Service
from asr_runtime.tensors import SAMPLE_RATE
from asr_runtime.writers.json_format import event_line

MESSAGE_BYTES = 2**20
HELD_BYTES = 2**20  # Past this a client is left to wait, so nothing is ever lost.
GOING_AWAY, POLICY, FAILED, TRY_LATER = 1001, 1008, 1011, 1013  # Close codes.

router = APIRouter(prefix="/v1")


@router.websocket("/audio/live")
async def live(socket: WebSocket) -> None:
    service: Service = socket.app.state.service
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            with service.streams.take():
                await _Conversation(socket, service, await _stream(socket, service)).run()
        except WebSocketDisconnect:
            raise
        except Exception as error:
            if socket.client_state is WebSocketState.CONNECTED:
                refusal = refusal_for(error)
                await socket.send_json(refusal.event)
                await socket.close({429: TRY_LATER, 500: FAILED}.get(refusal.status, POLICY))


async def _stream(socket: WebSocket, service: Service) -> Stream:
    fields = Fields(socket.query_params)
    plan = await service.plan(
        language=fields.texts("language"),
        task=fields.text("task"),
        prompt=fields.text("prompt"),
        hotwords=fields.texts("hotwords"),
        word_timestamps=fields.flag("word_timestamps"),
    )
    pause = None if fields.text("pause") == "none" else fields.number("pause", DEFAULT_PAUSE)
    return await service.call(Stream, plan, fields.number("sample_rate", SAMPLE_RATE), pause)


class _Conversation:
    """Audio that arrives during one feed goes into the next, so delay only costs partials."""

    def __init__(self, socket: WebSocket, service: Service, stream: Stream) -> None:
        self._socket = socket
        self._service = service
        self._stream = stream
        self._audio = bytearray()

    async def run(self) -> None:
        receiving = asyncio.create_task(self._socket.receive())
        closing = asyncio.create_task(self._service.closing.wait())
        feeding: asyncio.Task[None] | None = None
        try:
            while not closing.done():
                if self._audio and not feeding:
                    feeding = asyncio.create_task(self._feed())
                has_room = len(self._audio) < HELD_BYTES
                awaited = [closing, *filter(None, [feeding]), *([receiving] if has_room else [])]
                await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
                if has_room and receiving.done():
                    if _read(receiving.result(), self._audio) == "finish":
                        await self._finish(feeding)
                        await self._socket.send_json({"type": "finished"})
                    receiving = asyncio.create_task(self._socket.receive())
                if feeding and feeding.done():
                    feeding = feeding.result()
            await self._finish(feeding)
            await self._socket.close(GOING_AWAY)
        finally:
            receiving.cancel()
            closing.cancel()
            await asyncio.gather(receiving, *filter(None, [feeding]), return_exceptions=True)

    async def _feed(self) -> None:
        audio, self._audio = self._audio, bytearray()
        await self._send(await self._service.call(self._stream.feed, audio))

    async def _finish(self, feeding: asyncio.Task[None] | None) -> None:
        if feeding:
            await feeding
        await self._feed()
        await self._send(await self._service.call(self._stream.finish))

    async def _send(self, events: list[Event]) -> None:
        for event in events:
            await self._socket.send_text(event_line(event).rstrip())


def _read(message: Message, audio: bytearray) -> str | None:
    """Adds a message's audio, or gives its command."""
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect(message.get("code", GOING_AWAY))
    if message.get("bytes") is not None:
        audio += message["bytes"]
        return None
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        if json.loads(message["text"])["type"] == "finish":
            return "finish"
    advice = 'send 16-bit PCM as binary, or the text {"type": "finish"}'
    raise Refusal(400, f"that message means nothing here; {advice}", "invalid_message")
