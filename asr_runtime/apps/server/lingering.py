"""Lets a refusal reach a client that is still sending."""

import asyncio
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LINGER_SECONDS = 5


class Lingering:
    """Closing a connection that has unread bytes resets it, and the reply is lost with it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope) if scope["type"] == "http" else Headers()
        is_sending = headers.get("connection", "").lower() == "close" and "expect" not in headers

        async def watch() -> Message:
            nonlocal is_sending
            message = await receive()
            is_sending = is_sending and message.get("more_body", False)
            return message

        async def reply(message: Message) -> None:
            if is_sending and message["type"] == "http.response.start":
                with suppress(TimeoutError):
                    async with asyncio.timeout(LINGER_SECONDS):
                        while is_sending:
                            await watch()
            await send(message)

        await self._app(scope, watch, reply)
