"""Reads the text fields of a form or a query. They are small, except those that hold a voice."""

import json
from collections.abc import Collection
from typing import Any

from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData, ImmutableMultiDict
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from asr_runtime.apps.server.errors import Refusal

FIELD_BYTES = 2**15
MOST_FIELDS = 1000
VOICE_FIELD = "known_speaker_references"
VOICE_BYTES = 2**22  # Ten seconds of stereo WAV at 48 kHz, in base64, and half as much again.
TEXT_BYTES = 2**24  # Of all fields together. Unlike the file, they are held in memory.


class _Parser(MultiPartParser):
    def on_part_end(self) -> None:
        super().on_part_end()
        name, value = self.items[-1]
        if isinstance(value, str) and len(value) > FIELD_BYTES and not name.startswith(VOICE_FIELD):
            raise MultiPartException(f"the field {name:.40} is over {FIELD_BYTES // 1024} KB")
        if sum(len(text) for _, text in self.items if isinstance(text, str)) > TEXT_BYTES:
            raise MultiPartException(f"the form's fields are over {TEXT_BYTES >> 20} MB in all")

    async def parse(self) -> FormData:
        try:
            return await super().parse()
        except BaseException:  # Older versions of Starlette leave an upload to the collector.
            for file in self._files_to_close_on_error:
                file.close()
            raise


async def parse_form(request: Request) -> FormData:
    """Its file is spooled to a nameless temporary one. Any other kind of body is an empty form."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return FormData()
    limits = {"max_files": 1, "max_fields": MOST_FIELDS, "max_part_size": VOICE_BYTES}
    try:
        return await _Parser(request.headers, request.stream(), **limits).parse()
    except MultiPartException as error:
        raise Refusal(400, error.message, None) from error
    except FormParserError as error:  # Older versions of Starlette let it through.
        raise Refusal(400, "the multipart form is malformed", None) from error


class Fields:
    def __init__(self, values: ImmutableMultiDict[str, Any]) -> None:
        self._values = values

    def texts(self, name: str) -> list[str]:
        values = [*self._values.getlist(name), *self._values.getlist(f"{name}[]")]
        if not all(isinstance(value, str) for value in values):
            raise wrong(name, "must be text, not a file")
        return [value for value in values if value.strip()]

    def text(self, name: str) -> str | None:
        return next(reversed(self.texts(name)), None)

    def choices(self, name: str, offered: Collection[str]) -> list[str]:
        chosen = [text.strip().lower() for text in self.texts(name)]
        if unknown := [text for text in chosen if text not in offered]:
            raise wrong(name, f"cannot be {unknown[0]!r:.40}; choose from {', '.join(offered)}")
        return chosen

    def flag(self, name: str) -> bool:
        return self.choices(name, ("true", "false", "1", "0"))[-1:] in (["true"], ["1"])

    def switch(self, name: str) -> bool | None:
        """A flag that is None where it is left out."""
        return self.flag(name) if self.texts(name) else None

    def table(self, name: str) -> Any:
        """A JSON object, or the fields NAME[KEY] as which OpenAI's clients send a dict."""
        try:
            return json.loads(self.text(name) or "null") or {
                key[len(name) + 1 : -1]: value
                for key, value in self._values.multi_items()
                if key.startswith(f"{name}[") and key.endswith("]")
            }
        except (ValueError, RecursionError):
            raise wrong(name, "must be an object in JSON") from None

    def number(self, name: str, default: float) -> float:
        try:
            return float(self.text(name) or default)
        except ValueError:
            raise wrong(name, "must be a number") from None


def wrong(name: str, problem: str) -> Refusal:
    return Refusal(400, f"{name} {problem}", "invalid_value", name)
