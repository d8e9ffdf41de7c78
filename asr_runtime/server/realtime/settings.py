"""A session's settings, as clients change them. Those without effect here are passed over."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from asr_runtime.options import DEFAULT_PAUSE, checks
from asr_runtime.server.fields import wrong
from asr_runtime.server.forms import FIELD_BYTES
from asr_runtime.validation import check_number

Kind = TypeVar("Kind")

RATES = {"audio/pcm": 24_000, "audio/pcmu": 8000, "audio/pcma": 8000}
BETA_FORMATS = {"pcm16": "audio/pcm", "g711_ulaw": "audio/pcmu", "g711_alaw": "audio/pcma"}
BETA_NAMES = {
    "input_audio_format": "format",
    "input_audio_transcription": "transcription",
    "turn_detection": "turn_detection",
}
# Nothing here judges whether a thought is complete, so `semantic_vad` is a longer pause.
PAUSE_BY_EAGERNESS = {"low": 2.0, "high": DEFAULT_PAUSE}
SEMANTIC_PAUSE = 1.0
SHORTEST_PAUSE = 0.1


@dataclass(frozen=True)
class SessionSettings:
    model: str | None = None
    format: str = "audio/pcm"
    rate: int = RATES["audio/pcm"]
    languages: tuple[str, ...] = ()
    prompt: str = ""
    keywords: tuple[str, ...] = ()
    pause: float | None = DEFAULT_PAUSE  # None leaves the turns to the client.

    def updated(self, event: Mapping[str, Any]) -> SessionSettings:
        """What the event leaves out stays as it is."""
        session = _get(event, "session", dict)
        given = {new: session[old] for old, new in BETA_NAMES.items() if old in session}
        given |= _get(_get(session, "audio", dict), "input", dict)
        changes = _transcription(_get(given, "transcription", dict))
        if given.get("format"):
            changes |= _format(given)
        if "turn_detection" in given:
            changes["pause"] = _pause(given)
        return replace(self, **changes)

    def described(self, model: str) -> dict[str, Any]:
        rate = {"rate": self.rate} if self.format == "audio/pcm" else {}
        transcription = {"model": model, "prompt": self.prompt, "keywords": self.keywords}
        language = self.languages[0] if len(self.languages) == 1 else None
        silence = round(1000 * (self.pause or 0))
        detection = {"type": "server_vad", "silence_duration_ms": silence} if silence else None
        return {
            "format": {"type": self.format, **rate},
            "transcription": {**transcription, "language": language},
            "turn_detection": detection,
            "noise_reduction": None,
        }


def _transcription(given: Mapping[str, Any]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if model := _get(given, "model", str):
        changes["model"] = model
    if given.keys() & {"language", "languages"}:
        changes["languages"] = (*_texts(given, "language"), *_texts(given, "languages"))
    if "keywords" in given:
        changes["keywords"] = _texts(given, "keywords")
    if "prompt" in given:
        changes["prompt"] = _get(given, "prompt", str)
        if len(changes["prompt"]) > FIELD_BYTES:
            raise wrong("prompt", f"is over {FIELD_BYTES // 1024} KB")
    return changes


def _format(given: Mapping[str, Any]) -> dict[str, Any]:
    is_beta = isinstance(given["format"], str)
    format = {"type": given["format"]} if is_beta else _get(given, "format", dict)
    kind = _get(format, "type", str) or "audio/pcm"
    if (kind := BETA_FORMATS.get(kind, kind)) not in RATES:
        raise wrong("format", f"cannot be {kind!r:.40}; choose from {', '.join(RATES)}")
    rate = checks.sample_rate("rate", format.get("rate") or RATES[kind])
    return {"format": kind, "rate": round(rate) if kind == "audio/pcm" else RATES[kind]}


def _pause(given: Mapping[str, Any]) -> float | None:
    if given["turn_detection"] in (None, False):
        return None
    detection = _get(given, "turn_detection", dict)
    if detection.get("type") == "semantic_vad":
        return PAUSE_BY_EAGERNESS.get(_get(detection, "eagerness", str), SEMANTIC_PAUSE)
    if (milliseconds := detection.get("silence_duration_ms")) is None:
        return DEFAULT_PAUSE
    check_number("silence_duration_ms", milliseconds, 0, 3_600_000)
    return max(float(milliseconds) / 1000, SHORTEST_PAUSE)


def _texts(fields: Mapping[str, Any], name: str) -> tuple[str, ...]:
    value = fields.get(name) or []
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise wrong(name, "must be text, or a list of texts")
    return tuple(texts)


def _get(fields: Mapping[str, Any], name: str, kind: type[Kind]) -> Kind:
    """Empty where it is left out or null."""
    if not isinstance(value := fields.get(name) or kind(), kind):
        raise wrong(name, "must be text" if kind is str else "must be an object")
    return value
