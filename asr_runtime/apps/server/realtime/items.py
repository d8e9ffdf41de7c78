"""One turn of speech as the protocol's events: started, deltas, stopped, committed, completed."""

import re
import secrets
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

from asr_runtime.apps.server.openai_replies import languages
from asr_runtime.pipeline.live.transcripts import joined_up
from asr_runtime.text.alignment import count_covered
from asr_runtime.text.scripts import UNSPACED, joined, letters, separator
from asr_runtime.transcript import Segment

Events: TypeAlias = list[dict[str, Any]]

TRANSCRIPTION = "conversation.item.input_audio_transcription"
WORD = re.compile(rf"\s*(?:{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})\S)+)")


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


class Item:
    """Times are seconds of the session's audio."""

    def __init__(self, previous_id: str | None, start: float) -> None:
        self.id, self.start = new_id("item"), start
        self.is_speaking = False
        self._previous_id = previous_id
        self._segments: list[Segment] = []
        self._ahead: list[str] = []  # Stable words that were sent, and that no segment has yet.
        self._last_sent = ""

    @property
    def has_begun(self) -> bool:
        return self.is_speaking or bool(self._segments)

    def replacement(self, start: float) -> Self:
        """For one that is dropped before it is committed."""
        return type(self)(self._previous_id, start)

    def speech_started(self, seconds: float) -> Events:
        self.is_speaking, self.start = True, seconds
        return [self._buffer_event("speech_started", audio_start_ms=round(1000 * seconds))]

    def speech_stopped(self, seconds: float) -> Events:
        was_speaking, self.is_speaking = self.is_speaking, False
        stopped = self._buffer_event("speech_stopped", audio_end_ms=round(1000 * seconds))
        return [stopped] if was_speaking else []

    def add_stable(self, text: str) -> Events:
        words = WORD.findall(text)
        new = words[count_covered(self._ahead, words) :]
        self._ahead += new
        return self._delta(new, opens=new == words)

    def add_segment(self, segment: Segment) -> Events:
        """A word that it corrects has been sent, so only `completed` has the correction."""
        words, ahead = WORD.findall(segment.text), self._ahead
        self._segments += [segment] if words else []
        if (covered := count_covered(ahead, words)) > len(words):
            self._ahead = ahead[count_covered(words, ahead) :]
            return []
        self._ahead, last = [], words[covered - 1].strip() if covered > 0 else ""
        marks = last.removeprefix(self._last_sent) if last.startswith(self._last_sent) else ""
        return self._delta([marks * (not letters(marks)), *words[covered:]], opens=not ahead)

    def committed(self) -> Events:
        item = {"id": self.id, "object": "realtime.item", "type": "message", "role": "user"}
        content = {"status": "completed", "content": [{"type": "input_audio", "transcript": None}]}
        previous = {"previous_item_id": self._previous_id}
        return [
            self._buffer_event("committed", **previous),
            {"type": "conversation.item.added", **previous, "item": {**item, **content}},
        ]

    def completed(self, seconds: float) -> Events:
        event = self._text_event(
            "completed",
            transcript=joined(segment.text for segment in joined_up(self._segments)),
            usage={"type": "duration", "seconds": round(seconds - self.start, 3)},
            languages=languages(self._segments),
        )
        return [event]

    def _delta(self, words: Sequence[str], *, opens: bool) -> Events:
        """`opens` is whether they begin a segment, and so lack the space before them."""
        if not (delta := "".join(words)):
            return []
        delta = (separator(self._last_sent, delta) if opens else "") + delta
        self._last_sent = words[-1].strip()
        return [self._text_event("delta", delta=delta)]

    def _buffer_event(self, name: str, **fields: object) -> dict[str, Any]:
        return {"type": f"input_audio_buffer.{name}", "item_id": self.id, **fields}

    def _text_event(self, name: str, **fields: object) -> dict[str, Any]:
        return {"type": f"{TRANSCRIPTION}.{name}", "item_id": self.id, "content_index": 0, **fields}
