"""Keeps out other sites' pages, foreign host names, and clients without the key."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from asr_runtime.apps.server.errors import Refusal, refusal_for
from asr_runtime.apps.server.records import note
from asr_runtime.apps.server.settings import Settings

OPEN_PATHS = ("/", "/health")
PAGE_FILES = "/page/files/"
KEY_PROTOCOL = "openai-insecure-api-key."


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._objection(HTTPConnection(scope))
        await (refusal_for(refusal).response() if refusal else self._app)(scope, receive, send)

    def _objection(self, request: HTTPConnection) -> Refusal | None:
        """No other site has the key, so a request that has it may come by any name."""
        key, given, path = self._settings.api_key, _given_key(request), request.scope["path"]
        wrong_key = Refusal(401, "the API key is missing or wrong", "invalid_api_key")
        is_open = path in OPEN_PATHS or path.startswith(PAGE_FILES)
        if key and _is_same(given, key.strip()):
            return None
        if key and given and not is_open:
            return wrong_key
        asks_for_key = key and (is_open or path.startswith("/page/"))  # As the page does.
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not (asks_for_key or self._is_own_name(host)):
            return self._foreign("host", host, "this server does not answer to that name")
        origins = {f"http://{host}", f"https://{host}", *self._settings.allow_origin}
        if origin is not None and not {origin.lower(), "*"} & origins:
            return self._foreign("origin", origin, "other sites may not use this server")
        return wrong_key if key and not is_open else None

    def _foreign(self, kind: str, value: str, problem: str) -> Refusal:
        flag = f"--allow-{kind}"
        note(**{kind: value}, allow_with=flag)
        other = "send the API key" if self._settings.api_key else "use --api-key"
        example = "NAME" if kind == "host" else "ORIGIN"
        message = f"{problem}; start it with {flag} {example}, or {other}"
        return Refusal(403, message, f"foreign_{kind}")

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


def _given_key(request: HTTPConnection) -> str:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    given = given.strip(" \t") if scheme.lower() == "bearer" else ""
    if given or request.scope["type"] != "websocket":
        return given
    # A browser cannot give a socket headers.
    offered = (name for name in request.scope["subprotocols"] if name.startswith(KEY_PROTOCOL))
    return str(
        next(offered, "").removeprefix(KEY_PROTOCOL) or request.query_params.get("api_key", "")
    )


def _is_same(given: str, key: str) -> bool:
    """Headers are read as Latin-1, although most clients write them in UTF-8."""
    expected = key.encode(errors="replace")
    spellings = (given.encode(errors="replace"), given.encode("latin-1", "xmlcharrefreplace"))
    return any(hmac.compare_digest(spelling, expected) for spelling in spellings)


def is_loopback(name: str) -> bool:
    return name == "localhost" or bool((address := _address(name)) and address.is_loopback)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
