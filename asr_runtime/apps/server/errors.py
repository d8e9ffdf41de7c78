"""Errors in the shape that OpenAI's clients expect."""

import logging
import secrets
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from asr_runtime.apps.server.records import note
from asr_runtime.errors import AsrError, AudioError, NoSpeakerModels, OptionError
from asr_runtime.support.extras import MissingExtra
from asr_runtime.transcript import Cancelled, UnwrittenSpeech

RETRY_SECONDS = 1
CLIENT_LEFT = 499  # Nobody reads it.
NO_SPEAKER_MODELS = (
    "the server could not fetch or load the models that find speakers; go on without speakers, "
    "or start it online or with --speaker-model"
)


class Refusal(AsrError):
    def __init__(
        self, status: int, message: str, code: str | None, param: str | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.param = param

    @property
    def body(self) -> dict[str, Any]:
        kinds = {429: "rate_limit_error", 500: "server_error", 503: "server_error"}
        kind = kinds.get(self.status, "invalid_request_error")
        return {
            "error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        }

    @property
    def event(self) -> dict[str, Any]:
        return {"type": "error", "event_id": f"event_{secrets.token_hex(12)}", **self.body}

    def response(self) -> JSONResponse:
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": str(RETRY_SECONDS)}}
        return JSONResponse(self.body, self.status, headers.get(self.status))


def refusal_for(error: Exception) -> Refusal:
    """Its code is logged, but not its message, which can quote what the client sent."""
    match error:
        case Refusal():
            refusal = error
        case HTTPException():
            refusal = Refusal(error.status_code, error.detail, None)
        case AudioError():
            refusal = Refusal(400, str(error), "invalid_audio", "file")
        case MissingExtra():
            refusal = Refusal(400, f"on this server, {error}", "unsupported_value")
        case OptionError():
            refusal = Refusal(400, str(error), "invalid_value")
        case UnwrittenSpeech():
            refusal = Refusal(503, f"on this server, {error}", "model_not_available")
        case NoSpeakerModels():
            refusal = Refusal(503, NO_SPEAKER_MODELS, "model_not_available")
            logging.getLogger(__name__).error("the speaker models failed: %s", error)
        case Cancelled():
            refusal = Refusal(CLIENT_LEFT, str(error), "cancelled")
        case _:  # Its message can name the server's own files.
            refusal = Refusal(500, "the server failed; its log has the reason", "server_error")
            logging.getLogger(__name__).error("a request failed: %r", error)
    note(error=refusal.code or "invalid_request", param=refusal.param)
    return refusal
