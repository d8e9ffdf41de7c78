"""What both WebSocket routes do alike: hold a place, take messages, and explain failures."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, suppress
from typing import Any, TypeAlias

from fastapi import WebSocket, WebSocketDisconnect
from starlette.types import Message
from starlette.websockets import WebSocketState

from asr_runtime.apps.server.errors import refusal_for
from asr_runtime.apps.server.records import note
from asr_runtime.apps.server.service import Service

Messages: TypeAlias = AsyncIterator[Message]
Talk: TypeAlias = Callable[[WebSocket, Service, Messages], Awaitable[None]]

PLACE_SECONDS = 5  # How long a socket waits for one. LiveKit never calls again after a refusal.
MESSAGE_BYTES = 2**24  # OpenAI's clients send up to 15 MiB.
# A stopping server takes what was already sent: until so short a gap, for at most so long.
GAP_SECONDS, LAST_AUDIO_SECONDS = 0.01, 20
# A busy machine can use the gap up, so what has arrived by then still gets its turns to be read.
LAST_LOOKS = (GAP_SECONDS, 0, 0, 0, 0)
GOING_AWAY, POLICY, FAILED, TRY_LATER = 1001, 1008, 1011, 1013  # Close codes.


async def converse(socket: WebSocket, talk: Talk) -> None:
    """Holds a stream's place while `talk` runs, and closes with the reason for any failure."""
    service: Service = socket.app.state.service
    # Browsers offer it beside the key, and hang up unless it is chosen.
    await socket.accept("realtime" if "realtime" in socket.scope["subprotocols"] else None)
    with suppress(WebSocketDisconnect):
        try:
            await service.streams.wait_for_one(PLACE_SECONDS)
            with service.streams.take():
                async with aclosing(_messages(socket, service)) as messages:
                    await talk(socket, service, messages)
            await socket.close(GOING_AWAY)
        except WebSocketDisconnect:
            raise
        except Exception as error:
            if socket.client_state is socket.application_state is WebSocketState.CONNECTED:
                refusal = refusal_for(error)
                await send_event(socket, refusal.event)
                await socket.close({429: TRY_LATER, 500: FAILED}.get(refusal.status, POLICY))


async def send_event(socket: WebSocket, event: dict[str, Any]) -> None:
    await socket.send_text(json.dumps(event))  # In ASCII, since it may quote half a surrogate pair.


async def _messages(socket: WebSocket, service: Service) -> AsyncGenerator[Message, None]:
    """They end when the server stops, or when the client has long been idle."""
    stopping, deadline = asyncio.create_task(service.closing.wait()), float("inf")
    try:
        while time.monotonic() < deadline:
            receiving = asyncio.create_task(socket.receive())
            await asyncio.wait(
                [receiving, stopping],
                timeout=service.settings.idle_seconds,
                return_when=asyncio.FIRST_COMPLETED,
            )
            if stopping.done():
                deadline = min(deadline, time.monotonic() + LAST_AUDIO_SECONDS)
            for seconds in LAST_LOOKS:
                if not receiving.done():
                    await asyncio.wait([receiving], timeout=seconds)
            if receiving.cancel():
                note(closed="stopping" if stopping.done() else "idle")
                return
            if (message := receiving.result())["type"] == "websocket.disconnect":
                raise WebSocketDisconnect(message.get("code", GOING_AWAY))
            yield message
    finally:
        stopping.cancel()
