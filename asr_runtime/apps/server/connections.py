"""uvicorn's protocols, with the timeouts that they lack."""

import asyncio
from typing import cast

from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol


class _DropsDeafClients(asyncio.Protocol):
    """A client that takes none of its replies would block their sender for ever."""

    patience: float  # In seconds.
    transport: asyncio.Transport
    _drop: asyncio.TimerHandle | None = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._drop = asyncio.get_running_loop().call_later(2 * self.patience, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._drop:
            self._drop.cancel()


class HttpConnection(_DropsDeafClients, H11Protocol):
    """uvicorn would wait for a request's headers, or the rest of a refused one, for ever."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(cast(asyncio.Transport, transport))
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watching.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._watching.cancel()
        self._watch()
        super().on_response_complete()

    def _watch(self) -> None:
        self._watching = self.loop.call_later(self.patience, self._drop_if_idle)

    def _drop_if_idle(self) -> None:
        is_answering = self.cycle is not None and not self.cycle.response_complete
        if self.transport.get_protocol() is self and not is_answering:
            self.transport.abort()


class SocketConnection(_DropsDeafClients, WebSocketsSansIOProtocol):
    """A pong can wait behind much audio, so any bytes count as the answer to a ping."""

    _has_heard = False

    def data_received(self, data: bytes) -> None:
        self._has_heard = True
        super().data_received(data)

    def send_keepalive_ping(self) -> None:
        self._has_heard = False
        super().send_keepalive_ping()

    def keepalive_timeout(self) -> None:
        if self._has_heard or self.read_paused:
            self._has_heard = False
            self.pong_timer = self.loop.call_later(self.patience, self.keepalive_timeout)
        else:
            super().keepalive_timeout()
            self.transport.abort()  # Closing would wait for it to take what is unsent.


def with_patience(protocol: type[asyncio.Protocol], seconds: float) -> type[asyncio.Protocol]:
    return type(protocol.__name__, (protocol,), {"patience": seconds})
