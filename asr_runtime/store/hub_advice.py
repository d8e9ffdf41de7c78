"""Says why a download failed, and what to do about it."""

import errno
import urllib.request
from collections.abc import Iterator
from urllib.parse import urlsplit

from huggingface_hub import constants, errors

from asr_runtime.errors import reason
from asr_runtime.store.names import HubModel

# The Xet client reports the system's errors only as text.
FULL_DISK = ("No space left", "Disk quota exceeded", "not enough space on the disk")
REFUSALS = (401, 403, 404)


def advice(error: BaseException, model: HubModel) -> str:
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set and it has not been fetched yet; unset it for one run"
    causes = list(_causes(error))
    if known := next(filter(None, (_known(cause, model) for cause in causes)), None):
        return known
    is_wrapped = isinstance(error, errors.LocalEntryNotFoundError) and causes[1:]
    problem = reason(causes[1] if is_wrapped else error)[:100]
    if "CERTIFICATE_VERIFY_FAILED" in problem:
        return (
            "the hub's certificate is not trusted; behind a proxy that inspects traffic, "
            "set SSL_CERT_FILE to that proxy's certificate"
        )
    if _uses_proxy():  # Its address is not shown, since it may hold a password.
        return f"the proxy did not reach the hub ({problem}); check HTTPS_PROXY and NO_PROXY"
    return (
        f"the hub cannot be reached ({problem}); the first use needs the "
        "network, so check the connection and try again, or pass a model folder"
    )


def is_refusal(error: BaseException) -> bool:
    return any(_status(cause) in REFUSALS for cause in _causes(error))


def _status(error: BaseException) -> int:
    return error.response.status_code if isinstance(error, errors.HfHubHTTPError) else 0


def _known(error: BaseException, model: HubModel) -> str | None:
    status = _status(error)
    if isinstance(error, errors.HFValidationError):
        return "that is not a valid model id; check the name"
    if isinstance(error, errors.RevisionNotFoundError):
        return "it has no such revision; check what follows the @"
    if isinstance(error, errors.GatedRepoError):
        page = f"{constants.ENDPOINT}/{model.repository}"
        return f"it is gated; accept its terms at {page}, and set HF_TOKEN to that account's token"
    if status in REFUSALS:
        return "the hub has no such model for you; check the name, or set HF_TOKEN if it is private"
    if status == 407:
        return "the proxy wants a login; give it in HTTPS_PROXY, as http://USER:PASSWORD@HOST:PORT"
    if status == 429:
        return "the hub is limiting your requests; wait a few minutes, or set HF_TOKEN for more"
    if status >= 500:
        return f"the hub is failing with status {status}; try again later"
    is_local = isinstance(error, OSError) and (error.filename or error.errno == errno.EFBIG)
    if is_local or any(phrase in str(error) for phrase in FULL_DISK):
        place = getattr(error, "filename", None) or constants.HF_HUB_CACHE
        return f"{reason(error)[:100]} at {place}; make room there, or move it with HF_HOME"
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _uses_proxy() -> bool:
    hub = urlsplit(constants.ENDPOINT)
    is_set = {hub.scheme, "all"} & {*urllib.request.getproxies()}
    return bool(is_set) and not urllib.request.proxy_bypass(hub.netloc)
