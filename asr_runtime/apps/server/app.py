"""Puts the routes together, and runs them until a signal comes."""

import asyncio
import logging
import os
import signal
import socket
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import PlainTextResponse

from asr_runtime import __version__
from asr_runtime.apps.server import live_route, openai_routes, openapi, page_routes
from asr_runtime.apps.server.connections import HttpConnection, SocketConnection, with_patience
from asr_runtime.apps.server.errors import refusal_for
from asr_runtime.apps.server.guard import Guard, is_loopback
from asr_runtime.apps.server.lingering import Lingering
from asr_runtime.apps.server.monitoring import MODEL_HEADERS, Monitored
from asr_runtime.apps.server.openai_replies import WARNINGS_HEADER
from asr_runtime.apps.server.realtime import session as realtime_route
from asr_runtime.apps.server.service import Service
from asr_runtime.apps.server.sockets import MESSAGE_BYTES
from asr_runtime.apps.server.wyoming_handler import serve_wyoming
from asr_runtime.errors import AsrError, reason

LAST_UTTERANCE_SECONDS = 30  # How long a stopping server lets a Wyoming client speak on.

log = logging.getLogger(__name__)


def create_app(service: Service) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from elsewhere.
    app = FastAPI(
        title="asr-runtime",
        version=__version__,
        description=openapi.DESCRIPTION,
        docs_url=None,
        redoc_url=None,
    )
    app.state.service, settings = service, service.settings
    for module in (openai_routes, live_route, realtime_route, page_routes):
        app.include_router(module.router, include_in_schema=module is not page_routes)

    @app.get("/health", openapi_extra={"security": []})
    async def health() -> dict[str, Any]:
        return {
            "status": "ok",
            "requests": service.requests.taken,
            "streams": service.streams.taken,
        }

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        return Response(generate_latest(service.monitor.registry), media_type=CONTENT_TYPE_LATEST)

    async def refuse(request: Request, error: Exception) -> Response:
        return refusal_for(error).response()

    for kind in (AsrError, HTTPException, Exception):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(Guard, settings)
    # Outside the guard, since a preflight has no key. The key itself then keeps other sites out.
    if origins := ["*"] if settings.api_key else settings.allow_origin:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After", WARNINGS_HEADER, *MODEL_HEADERS.values()],
        )
    description = app.openapi()
    if settings.api_key:
        description.setdefault("components", {})["securitySchemes"] = openapi.KEY_SCHEME
        description["security"] = [{"key": []}]
    return app


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_ = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise AsrError(
            f"cannot listen on {host}, port {port}: {reason(error)}; choose another host or port"
        ) from error
    # Connections inherit it. Without it, each small reply would wait 40 ms for the one before.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    def __init__(self, service: Service, web: socket.socket, wyoming: socket.socket | None) -> None:
        patience = service.settings.stall_seconds
        config = uvicorn.Config(
            Monitored(Lingering(create_app(service)), service.monitor),
            log_level="error",
            lifespan="off",
            http=with_patience(HttpConnection, patience),
            ws=with_patience(SocketConnection, patience),
            ws_max_size=MESSAGE_BYTES,
            ws_ping_interval=patience / 3,
            ws_ping_timeout=patience,
        )
        super().__init__(config)
        self._service = service
        self._web = web
        self._wyoming = wyoming

    def run_until_stopped(self) -> None:
        # uvicorn raises the signal again once all is finished, which should not count as a failure.
        signal.signal(signal.SIGTERM, lambda *_: None)
        self.run([self._web])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        if self.force_exit:  # A second Ctrl-C. uvicorn would still wait for open connections.
            os._exit(128 + sig)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        settings = self._service.settings
        if not is_loopback(settings.host) and not settings.api_key:
            log.warning("anyone who can reach this machine can use the server; set --api-key")
        if self._wyoming:
            handle = partial(serve_wyoming, self._service)
            self._wyoming_server = await asyncio.start_server(handle, sock=self._wyoming)
            if settings.api_key:
                log.warning("Wyoming has no keys, so its port is open to all who can reach it")
            log.info("Wyoming is at tcp://%s", _address(self._wyoming))
        names = ", ".join(self._service.models.names)
        log.info("Serving %s at http://%s", names, _address(self._web))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for requests, but it would cut live audio off before its last words."""
        for server in (*self.servers, *([self._wyoming_server] if self._wyoming else [])):
            server.close()
        self._service.begin_closing()
        if running := self._service.requests.taken + self._service.streams.taken:
            log.info("Finishing %d running; Ctrl-C twice stops at once", running)
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_UTTERANCE_SECONDS):
                while self._service.streams.taken:
                    await asyncio.sleep(0.05)
        await super().shutdown(sockets)


def _address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
