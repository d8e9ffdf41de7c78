"""The stored transcript format, and the event lines. See docs/formats.md."""

import dataclasses
import json
import re
from collections.abc import Mapping
from typing import Any

from asr_runtime.errors import AsrError, reason
from asr_runtime.transcript import Partial, Segment, Transcript, Turn, Word
from asr_runtime.transcript.edits import reconciled
from asr_runtime.transcript.edits.fingerprints import add_fingerprints

# Version 2 adds speakers. A transcript without any is still written as version 1.
FORMAT_VERSION = 2
# Valid in JSON, but some readers break lines at them, and surrogates cannot be UTF-8.
AWKWARD = re.compile("[\x85\u2028\u2029\ud800-\udfff]")

LONGEST_SECONDS = 1e12
NUMBER, MAYBE_TEXT = (int, float), (str, type(None))
FIELD_TYPES: dict[str, Any] = {
    **dict.fromkeys(("start", "end", "duration", "confidence", "probability"), NUMBER),
    **dict.fromkeys(("segments", "words", "warnings", "turns"), list),
    **dict.fromkeys(("doubtful", "ends_utterance"), bool),
    "text": str,
    "language": MAYBE_TEXT,
    "speaker": MAYBE_TEXT,
    "language_probability": (*NUMBER, type(None)),
}


def to_json(transcript: Transcript) -> str:
    fields = dataclasses.asdict(transcript, dict_factory=_without_absent_speakers)
    has_speakers = transcript.turns or any("speaker" in segment for segment in fields["segments"])
    add_fingerprints(fields, transcript)
    fields["segments"] = fields.pop("segments")  # Last, so that the summary is at the top.
    version = FORMAT_VERSION if has_speakers else 1
    return _dumps({"version": version, "text": transcript.text, **fields}, indent=2)


def to_jsonl(transcript: Transcript, file: str | None = None) -> str:
    return "".join(event_line(segment, file) for segment in transcript.segments)


def event_line(event: Segment | Partial, file: str | None = None) -> str:
    kind = "partial" if isinstance(event, Partial) else "segment"
    fields = dataclasses.asdict(event, dict_factory=_without_absent_speakers)
    return _dumps({"type": kind, **({"file": file} if file else {}), **fields})


def from_json(text: str | bytes) -> Transcript:
    try:
        fields = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
        if fields["version"] > FORMAT_VERSION:
            raise AsrError(
                f"this transcript has format version {fields['version']}, and this release "
                f"reads up to version {FORMAT_VERSION}; upgrade asr-runtime"
            )
        segments = [
            _build(Segment, each, words=[_build(Word, word) for word in each.get("words", ())])
            for each in fields["segments"]
        ]
        turns = [_build(Turn, turn) for turn in fields.get("turns", ())]
        transcript: Transcript = _build(Transcript, fields, segments=segments, turns=turns)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else reason(error)
        raise AsrError(f"this is not a JSON transcript: {problem}") from error
    return reconciled(transcript, fields)


def _without_absent_speakers(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return dict(field for field in fields if field not in (("speaker", None), ("turns", ())))


def _build(kind: Any, fields: Mapping[str, Any], **parts: object) -> Any:
    """Fields that are unknown, such as a user's own notes, are passed over."""
    known = {f.name: fields[f.name] for f in dataclasses.fields(kind) if f.name in fields}
    for name, value in known.items():
        is_time = name in ("start", "end", "duration") and isinstance(value, NUMBER)
        is_absurd = is_time and not 0 <= value <= LONGEST_SECONDS  # Or NaN.
        if is_absurd or not isinstance(value, FIELD_TYPES[name]):
            raise TypeError(f"'{name}' cannot be {value!r:.40}")
    if known.get("end", LONGEST_SECONDS) < known.get("start", 0):
        raise ValueError(f"something that starts at {known['start']} s ends at {known['end']} s")
    return kind(**known | parts)


def _dumps(value: object, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return AWKWARD.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"
