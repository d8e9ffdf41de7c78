"""Reads what a request asks about speakers."""

import base64
from contextlib import suppress

from asr_runtime.apps.server.fields import VOICE_FIELD, Fields, wrong
from asr_runtime.options.speakers import parse_count


def speaker_keywords(fields: Fields, *, implied: bool) -> dict[str, object]:
    """`implied` is whether the format or the model needs speakers, and no channels give them."""
    names, references = fields.texts("known_speaker_names"), fields.texts(VOICE_FIELD)
    if len(names) != len(references):
        raise wrong(VOICE_FIELD, f"needs one for each of the {len(names)} known_speaker_names")
    if len({*names}) < len(names):
        raise wrong("known_speaker_names", "has a name twice")
    return {
        "diarize": fields.flag("diarize") or implied,
        "speakers": parse_count("speakers", fields.text("speakers")),
        "voices": dict(zip(names, map(_audio, references), strict=True)),
    }


def _audio(url: str) -> bytes:
    """Only what the URL itself holds, so that a client cannot make the server fetch anything."""
    header, _, data = url.strip().partition(",")
    with suppress(ValueError):
        if header.lower().startswith("data:") and header.lower().endswith(";base64"):
            return base64.b64decode(data)
    raise wrong(VOICE_FIELD, "must be data URLs, such as data:audio/wav;base64,UklGR...")
