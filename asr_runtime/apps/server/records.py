"""What is known of the request in hand, for its line in the log. It holds no text and no key."""

import json
import re
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

LONGEST_VALUE = 200


@dataclass
class Record:
    client: str
    method: str
    path: str
    status: int = 500
    fields: dict[str, Any] = field(default_factory=dict)
    # Seconds of live audio by the model that heard them, which a session may change on the way.
    streamed: dict[str, float] = field(default_factory=dict)
    began: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @property
    def heard(self) -> dict[str, float]:
        """Seconds of audio, by model."""
        seconds = self.fields.get("audio")
        return (self.streamed or {self.fields["model"]: seconds}) if seconds else {}

    @property
    def line(self) -> str:
        """In logfmt."""
        fields = {
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            **{name: getattr(self, name) for name in ("client", "method", "path", "status")},
            "seconds": self.seconds,
            **self.fields,
        }
        return " ".join(f"{name}={_value(value)}" for name, value in fields.items())


current: ContextVar[Record | None] = ContextVar("record", default=None)


def note(**fields: object) -> None:
    if record := current.get():
        record.fields |= {name: value for name, value in fields.items() if value is not None}


def noted(name: str) -> Any:
    return record.fields.get(name) if (record := current.get()) else None


def note_audio(model: str, seconds: float) -> None:
    if record := current.get():
        record.fields["audio"] = record.fields.get("audio", 0.0) + seconds
        record.streamed[model] = record.streamed.get(model, 0.0) + seconds


def _value(value: object) -> str:
    text = f"{value:.2f}" if isinstance(value, float) else str(value)[:LONGEST_VALUE]
    return text if re.fullmatch(r"[\w./:@-]+", text, re.ASCII) else json.dumps(text)
