"""Keeps out other sites' pages, foreign host names, and clients without the key."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from asr_runtime.server.errors import Refusal
from asr_runtime.server.settings import Settings

OPEN_PATHS = ("/", "/health")
PAGE_FILES = "/page/files/"


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._objection(HTTPConnection(scope))
        await (refusal.response() if refusal else self._app)(scope, receive, send)

    def _objection(self, request: HTTPConnection) -> Refusal | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_own_name(host):
            advice = "start it with --allow-host NAME"
            return Refusal(
                403, f"this server does not answer to that name; {advice}", "foreign_host"
            )
        origins = {f"http://{host}", f"https://{host}", *self._settings.allow_origin}
        if origin is not None and not {origin.lower(), "*"} & origins:
            advice = "start it with --allow-origin ORIGIN"
            return Refusal(403, f"other sites may not use this server; {advice}", "foreign_origin")
        path = request.scope["path"]
        if path in OPEN_PATHS or path.startswith(PAGE_FILES) or self._has_key(request):
            return None
        return Refusal(401, "the API key is missing or wrong", "invalid_api_key")

    def _is_own_name(self, host: str) -> bool:
        """Another site can point its own name at this machine, but it cannot own an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        bound = self._settings.host.lower()
        if {name, "*"} & {bound, *self._settings.allow_host} or is_loopback(name):
            return True
        return not is_loopback(bound) and _address(name) is not None

    def _has_key(self, request: HTTPConnection) -> bool:
        if (key := self._settings.api_key) is None:
            return True
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        if request.scope["type"] == "websocket":  # A browser cannot give a socket headers.
            given = given or request.query_params.get("api_key", "")
        return hmac.compare_digest(given.encode(), key.strip().encode(errors="replace"))


def is_loopback(name: str) -> bool:
    return name == "localhost" or bool((address := _address(name)) and address.is_loopback)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
