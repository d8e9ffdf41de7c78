"""Describes the routes' forms for /openapi.json. They are parsed by hand, within our limits."""

from typing import Any

from asr_runtime.apps.server.openai_replies import FORMATS

TEXT, FLAG = {"type": "string"}, {"type": "boolean"}
TEXTS = {"type": "array", "items": TEXT}
FIELDS: dict[str, tuple[dict[str, Any], str]] = {
    "file": ({**TEXT, "format": "binary"}, "Audio or video"),
    "model": (TEXT, "A served model's name, hub id or alias; whisper-1 is the first"),
    "response_format": ({**TEXT, "enum": FORMATS}, "By default json"),
    "language": (TEXT, "A code or a name; by default it is detected"),
    "languages[]": (TEXTS, "Several to choose among"),
    "prompt": (TEXT, "Sets Whisper's style. Other models take a list in it as hotwords"),
    "keywords[]": (TEXTS, "Names and terms to prefer"),
    "hotwords": (TEXT, "The same, between commas"),
    "timestamp_granularities[]": (
        {"type": "array", "items": {**TEXT, "enum": ["segment", "word"]}},
        "With verbose_json",
    ),
    "stream": (FLAG, "Server-sent events, with json, text or diarized_json"),
    "temperature": ({"type": "number"}, "It has no effect"),
    "known_speaker_names[]": (TEXTS, "The people to recognise"),
    "known_speaker_references[]": (TEXTS, "A few seconds of each, as data URLs"),
    "start": (TEXT, "Seconds, or [HH:]MM:SS"),
    "end": (TEXT, "Seconds, or [HH:]MM:SS"),
    "track": (TEXT, "A sound track from 1, or all"),
    "split_channels": (FLAG, "Make each channel a speaker"),
    "diarize": (FLAG, "Find the speakers"),
    "speakers": (TEXT, "A count, or FEWEST-MOST"),
    "fillers": (FLAG, "False drops hesitation sounds"),
    "repeats": (FLAG, "False drops stutters"),
    "dictation": (FLAG, "Write spoken marks and breaks"),
    "numerals": (FLAG, "Write English numbers as figures"),
    "replacements": (TEXT, "A JSON object of phrases, and what to write in their place"),
    "verify": (FLAG, "A second model hears everything"),
}
DESCRIPTION = (
    "Speech to text in the shape of OpenAI's audio API. There are also two WebSockets: "
    "`/v1/realtime` for OpenAI's Realtime transcription, and `/v1/audio/live` for plain PCM."
)
KEY_SCHEME = {"key": {"type": "http", "scheme": "bearer"}}


def _object(required: list[str], **properties: object) -> dict[str, Any]:
    return {"type": "object", "required": required, "properties": properties}


def transcription_operation() -> dict[str, Any]:
    fields = {name: {**kind, "description": meaning} for name, (kind, meaning) in FIELDS.items()}
    form = {"multipart/form-data": {"schema": _object(["file"], **fields)}}
    objects, optional = {"type": "array", "items": {"type": "object"}}, {"type": ["string", "null"]}
    lists = dict.fromkeys(("languages", "segments", "words"), objects)
    result = _object(["text"], text=TEXT, warnings=TEXTS, **lists)
    error = _object(["message", "type"], message=TEXT, type=TEXT, param=optional, code=optional)
    replies = {"application/json": result, "text/plain": TEXT, "text/event-stream": TEXT}
    return {
        "requestBody": {"required": True, "content": form},
        "responses": {
            "200": {"content": {kind: {"schema": schema} for kind, schema in replies.items()}},
            "default": {
                "description": "A refusal or a failure",
                "content": {"application/json": {"schema": _object(["error"], error=error)}},
            },
        },
    }
