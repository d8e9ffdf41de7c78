"""The WebSocket that Realtime clients connect to."""

from contextlib import aclosing

from fastapi import APIRouter, WebSocket

from asr_runtime.server import sockets
from asr_runtime.server.realtime.session import Session
from asr_runtime.server.service import Service

router = APIRouter(prefix="/v1")


@router.websocket("/realtime")
async def realtime(socket: WebSocket) -> None:
    service: Service = socket.app.state.service
    async with sockets.conversation(socket):
        with service.streams.take():
            session = Session(service, lambda event: sockets.send_event(socket, event))
            async with aclosing(session), aclosing(sockets.messages(socket, service)) as messages:
                await session.open(socket.query_params.get("model"))
                async for message in messages:
                    await session.handle(message.get("text"))
                await session.finish()
