"""Parses a multipart form whose text fields are small, except those that hold a voice."""

from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from asr_runtime.server.errors import Refusal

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


async def parse_form(request: Request) -> FormData:
    """Its file is spooled to a nameless temporary one. Any other kind of body is an empty form."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return FormData()
    limits = {"max_files": 1, "max_fields": MOST_FIELDS, "max_part_size": VOICE_BYTES}
    try:
        return await _Parser(request.headers, request.stream(), **limits).parse()
    except MultiPartException as error:
        raise Refusal(400, error.message, None) from error
