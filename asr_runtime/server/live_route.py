"""Live audio over a WebSocket: 16-bit PCM in, and the `jsonl` events out."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from starlette.types import Message
from starlette.websockets import WebSocketState

from asr_runtime.live.blocks import BlockReader
from asr_runtime.live.stream import Event, Stream
from asr_runtime.options import DEFAULT_PAUSE
from asr_runtime.server.errors import Refusal, refusal_for
from asr_runtime.server.feeder import Feeder
from asr_runtime.server.fields import Fields
from asr_runtime.server.service import Service
from asr_runtime.tensors import SAMPLE_RATE
from asr_runtime.transcript.writers.json_format import event_line

MESSAGE_BYTES = 2**20
# A stopping server takes what was already sent: until so short a gap, for at most so long.
GAP_SECONDS, LAST_AUDIO_SECONDS = 0.01, 20
GOING_AWAY, POLICY, FAILED, TRY_LATER = 1001, 1008, 1011, 1013  # Close codes.

router = APIRouter(prefix="/v1")


@router.websocket("/audio/live")
async def live(socket: WebSocket) -> None:
    service: Service = socket.app.state.service
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            with service.streams.take():
                await _converse(socket, service, await _stream(socket, service))
        except WebSocketDisconnect:
            raise
        except Exception as error:
            if socket.client_state is WebSocketState.CONNECTED:
                refusal = refusal_for(error)
                await socket.send_json(refusal.event)
                await socket.close({429: TRY_LATER, 500: FAILED}.get(refusal.status, POLICY))


async def _stream(socket: WebSocket, service: Service) -> Stream:
    fields = Fields(socket.query_params)
    config = await service.configure(
        language=fields.texts("language"),
        task=fields.text("task"),
        prompt=fields.text("prompt"),
        hotwords=fields.texts("hotwords"),
        word_timestamps=fields.flag("word_timestamps"),
    )
    pause = None if fields.text("pause") == "none" else fields.number("pause", DEFAULT_PAUSE)
    rate, partials = (
        fields.number("sample_rate", SAMPLE_RATE),
        fields.switch("partials") is not False,
    )
    return await service.call(
        lambda: Stream(service.scheduler, config, rate, pause, partials=partials)
    )


async def _converse(socket: WebSocket, service: Service, stream: Stream) -> None:
    async def send(events: list[Event]) -> None:
        for event in events:
            await socket.send_text(event_line(event).rstrip())

    feeder, messages = Feeder(service, stream, send), _messages(socket, service.closing)
    blocks = BlockReader()
    async with aclosing(feeder), aclosing(messages):
        async for message in messages:
            if message.get("bytes") is not None:
                await feeder.add(blocks.read(message["bytes"])[:, 0])
            elif _is_finish(message["text"]):
                await feeder.finish()
                await socket.send_json({"type": "finished"})
            else:
                advice = 'send 16-bit PCM as binary, or the text {"type": "finish"}'
                raise Refusal(400, f"that message means nothing here; {advice}", "invalid_message")
        await feeder.finish()
    await socket.close(GOING_AWAY)


async def _messages(socket: WebSocket, closing: asyncio.Event) -> AsyncGenerator[Message, None]:
    """They end when the server stops."""
    stopping, deadline = asyncio.create_task(closing.wait()), float("inf")
    try:
        while time.monotonic() < deadline:
            receiving = asyncio.create_task(socket.receive())
            await asyncio.wait([receiving, stopping], return_when=asyncio.FIRST_COMPLETED)
            if stopping.done():
                deadline = min(deadline, time.monotonic() + LAST_AUDIO_SECONDS)
            try:
                message = await asyncio.wait_for(receiving, GAP_SECONDS)
            except TimeoutError:
                return
            if message["type"] == "websocket.disconnect":
                raise WebSocketDisconnect(message.get("code", GOING_AWAY))
            yield message
    finally:
        stopping.cancel()


def _is_finish(text: str) -> bool:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        return bool(json.loads(text)["type"] == "finish")
    return False
