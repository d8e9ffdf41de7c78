"""The stored transcript format, and the event lines. See docs/formats.md."""

import dataclasses
import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from asr_runtime.errors import AsrError, reason
from asr_runtime.transcript import Partial, Segment, Transcript, Turn, Word
from asr_runtime.transcript.edits import reconciled
from asr_runtime.transcript.edits.fingerprints import add_fingerprints

FORMAT_VERSION = 4
# The fields that each version added. In an older file, one of that name is a user's own note.
ADDED: dict[int, dict[type, set[str]]] = {
    3: {
        Transcript: {"source"},
        Segment: {"model", "starts_paragraph"},
        Word: {"doubtful", "alternative"},
    },
    4: {Transcript: {"source_digest"}},
}
# Valid in JSON, but some readers break lines at them, and surrogates cannot be UTF-8.
AWKWARD = re.compile("[\x85\u2028\u2029\ud800-\udfff]")

OPTIONAL = ("speaker", "model", "starts_paragraph", "alternative", "source", "source_digest")
ABSENT = (("turns", ()), ("channel", None), *((name, None) for name in OPTIONAL))
LONGEST_SECONDS = 1e12
NUMBER, MAYBE_TEXT = (int, float), (str, type(None))
FIELD_TYPES: dict[str, Any] = {
    **dict.fromkeys(("start", "end", "duration", "confidence", "probability"), NUMBER),
    **dict.fromkeys(("segments", "words", "warnings", "turns"), list),
    **dict.fromkeys(("doubtful", "ends_utterance"), bool),
    "starts_paragraph": (bool, type(None)),
    "text": str,
    **dict.fromkeys(("language", "speaker", "model", "alternative", "source"), MAYBE_TEXT),
    "source_digest": MAYBE_TEXT,
    "language_probability": (*NUMBER, type(None)),
}


def to_json(transcript: Transcript) -> str:
    fields = dataclasses.asdict(transcript, dict_factory=_without_absent)
    add_fingerprints(fields, transcript)
    fields["segments"] = fields.pop("segments")  # Last, so that the summary is at the top.
    return _dumps({"version": FORMAT_VERSION, "text": transcript.text, **fields}, indent=2)


def to_jsonl(transcript: Transcript, file: str | None = None) -> str:
    return "".join(event_line(segment, file) for segment in transcript.segments)


def event_line(event: Segment | Partial, file: str | None = None) -> str:
    kind = "partial" if isinstance(event, Partial) else "segment"
    fields = dataclasses.asdict(event, dict_factory=_without_absent)
    return _dumps({"type": kind, **({"file": file} if file else {}), **fields})


def from_json(text: str | bytes) -> Transcript:
    try:
        fields = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
        if fields["version"] > FORMAT_VERSION:
            raise AsrError(
                f"this transcript has format version {fields['version']}, and this release "
                f"reads up to version {FORMAT_VERSION}; upgrade asr-runtime"
            )
        build = partial(_build, fields["version"])
        if fields["version"] < 2:
            _drop_notes(fields)
        segments = [
            build(Segment, each, words=[build(Word, word) for word in each.get("words", ())])
            for each in fields["segments"]
        ]
        turns = [build(Turn, turn) for turn in fields.get("turns", ())]
        transcript: Transcript = build(Transcript, fields, segments=segments, turns=turns)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else reason(error)
        raise AsrError(f"this is not a JSON transcript: {problem}") from error
    return reconciled(transcript, fields)


def _drop_notes(fields: dict[str, Any]) -> None:
    """Version 1 had no speakers, so these count only where they have the shape of ours."""
    turns = fields.get("turns")
    if not (isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)):
        fields.pop("turns", None)
    for segment in fields["segments"]:
        if not isinstance(segment.get("speaker"), str):
            segment.pop("speaker", None)


def _without_absent(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return dict(field for field in fields if field not in ABSENT)


def _build(version: int, kind: Any, fields: Mapping[str, Any], **parts: object) -> Any:
    """Fields that are unknown, such as a user's own notes, are passed over."""
    later = (added.get(kind, ()) for since, added in ADDED.items() if since > version)
    names = {field.name for field in dataclasses.fields(kind)}.difference(*later)
    known = {name: value for name, value in fields.items() if name in names}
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
