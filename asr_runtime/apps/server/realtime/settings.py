"""A session's settings, as clients change them. Those without effect here are passed over."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from asr_runtime.apps.server.fields import FIELD_BYTES, wrong
from asr_runtime.options import DEFAULT_PAUSE, checks
from asr_runtime.support.validation import check_number

Kind = TypeVar("Kind")

RATES = {"audio/pcm": 24_000, "audio/pcmu": 8000, "audio/pcma": 8000}
BETA_FORMATS = {"pcm16": "audio/pcm", "g711_ulaw": "audio/pcmu", "g711_alaw": "audio/pcma"}
BETA_NAMES = {
    "input_audio_format": "format",
    "input_audio_transcription": "transcription",
    "turn_detection": "turn_detection",
}
PAUSE_BY_EAGERNESS = {"low": 1.2, "medium": DEFAULT_PAUSE, "auto": DEFAULT_PAUSE, "high": 0.3}
COMMITTED_BY_CLIENT = ("gpt-live-transcribe", "gpt-realtime-whisper")  # OpenAI's find no turns.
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
    eagerness: str | None = None  # Set only by `semantic_vad`.

    def with_model(self, model: str | None) -> SessionSettings:
        if model and model != self.model and model.startswith(COMMITTED_BY_CLIENT):
            return replace(self, model=model, pause=None, eagerness=None)
        return replace(self, model=model or self.model)

    def updated(self, event: Mapping[str, Any]) -> SessionSettings:
        """What the event leaves out stays as it is."""
        session = _get(event, "session", dict)
        given = {new: session[old] for old, new in BETA_NAMES.items() if old in session}
        given |= _get(_get(session, "audio", dict), "input", dict)
        changes = _transcription(transcription := _get(given, "transcription", dict))
        if given.get("format"):
            changes |= _format(given)
        if "turn_detection" in given:
            changes["pause"], changes["eagerness"] = _detection(given)
        return replace(self.with_model(_get(transcription, "model", str)), **changes)

    def described(self, model: str) -> dict[str, Any]:
        rate = {"rate": self.rate} if self.format == "audio/pcm" else {}
        transcription = {"model": model, "prompt": self.prompt, "keywords": self.keywords}
        language = self.languages[0] if len(self.languages) == 1 else None
        silence = round(1000 * (self.pause or 0))
        detection = {"type": "server_vad", "silence_duration_ms": silence} if silence else None
        if self.eagerness:
            detection = {"type": "semantic_vad", "eagerness": self.eagerness}
        return {
            "format": {"type": self.format, **rate},
            "transcription": {**transcription, "language": language},
            "turn_detection": detection,
            "noise_reduction": None,
        }


def _transcription(given: Mapping[str, Any]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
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


def _detection(given: Mapping[str, Any]) -> tuple[float | None, str | None]:
    """The pause and the eagerness."""
    if given["turn_detection"] in (None, False):
        return None, None
    detection = _get(given, "turn_detection", dict)
    if detection.get("type") == "semantic_vad":
        eagerness = _get(detection, "eagerness", str)
        eagerness = eagerness if eagerness in PAUSE_BY_EAGERNESS else "auto"
        return PAUSE_BY_EAGERNESS[eagerness], eagerness
    if (milliseconds := detection.get("silence_duration_ms")) is None:
        return DEFAULT_PAUSE, None
    check_number("silence_duration_ms", milliseconds, 0, 3_600_000)
    return max(float(milliseconds) / 1000, SHORTEST_PAUSE), None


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
