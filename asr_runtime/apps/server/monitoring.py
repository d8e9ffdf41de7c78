"""One line in the log for each request and stream, and the metrics that they add up to."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from asr_runtime.apps.server.guard import PAGE_FILES
from asr_runtime.apps.server.records import Record, current

POLLED_PATHS = ("/health", "/metrics")  # They would bury all else, so only failures are logged.
SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
SWITCHING_PROTOCOLS = 101
MODEL_HEADERS = {"model": "Served-Model", "asked_for": "Substituted-Model"}

log = logging.getLogger(__name__)


class Monitor:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.running = Gauge("asr_running", "Places that are taken", ["kind"], registry=registry)
        self._requests = Counter(
            "asr_requests", "Requests and streams", ["route", "status", "error"], registry=registry
        )
        self._seconds = Histogram(
            "asr_request_seconds", "Their duration", ["route"], registry=registry, buckets=SECONDS
        )
        self._audio = Counter("asr_audio_seconds", "Audio heard", ["model"], registry=registry)

    @contextmanager
    def following(self, record: Record) -> Iterator[None]:
        token = current.set(record)
        try:
            yield
        finally:
            current.reset(token)
            # No label is a client's own text, so their number is bounded.
            route = record.fields.pop("route", "other")
            self._requests.labels(route, record.status, record.fields.get("error", "")).inc()
            self._seconds.labels(route).observe(record.seconds)
            for model, seconds in record.heard.items():
                self._audio.labels(model).inc(seconds)
            is_routine = record.path in POLLED_PATHS or record.path.startswith(PAGE_FILES)
            if not is_routine or record.status not in (200, 304):
                log.info(record.line)


class Monitored:
    def __init__(self, app: ASGIApp, monitor: Monitor) -> None:
        self._app = app
        self._monitor = monitor

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client, _ = scope.get("client") or ("-", 0)
        record = Record(client, scope.get("method", "WEBSOCKET"), scope["path"])

        async def reply(message: Message) -> None:
            if message["type"].endswith(("response.start", "accept")):
                record.status = message.get("status", SWITCHING_PROTOCOLS)
                headers = MutableHeaders(raw=[*message.get("headers", ())])
                for name in MODEL_HEADERS.keys() & record.fields.keys():
                    value = record.fields[name][:200]
                    headers[MODEL_HEADERS[name]] = quote(value, "/@", errors="replace")
                message = {**message, "headers": headers.raw}
            elif message["type"] == "websocket.close" and record.status != SWITCHING_PROTOCOLS:
                record.status = 403  # What uvicorn answers.
            await send(message)

        with self._monitor.following(record):
            try:
                await self._app(scope, receive, reply)
            finally:
                record.fields["route"] = getattr(scope.get("route"), "name", "other")
