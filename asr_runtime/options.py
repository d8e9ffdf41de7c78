"""How to decode, as one validated object."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from asr_runtime.errors import OptionError
from asr_runtime.text.languages import language_tag
from asr_runtime.validation import check_choice, check_count, check_keywords

TASKS = ("transcribe", "translate")
AUTO = "auto"  # Any language, even where the model declares one.
WIDEST_BEAM = 64
MOST_HOTWORDS, HOTWORD_LETTERS = 20_000, 400_000  # The second is for all of them together.
DEFAULT_PAUSE = 0.5  # Seconds of silence that end a live utterance.


class OptionKeywords(TypedDict, total=False):
    language: str | Iterable[str] | None
    task: str | None
    beam_size: int
    prompt: str | None
    hotwords: str | Iterable[str] | None
    word_timestamps: bool
    vad: bool
    exact_window: bool
    fillers: bool
    numerals: bool


@dataclass(frozen=True, kw_only=True)
class Options:
    language: tuple[str, ...] = ()  # Those to choose among, such as en or zh-Hant, or auto.
    task: str = ""  # This and the language are the model's own where they are empty.
    beam_size: int = 1
    prompt: str = ""
    hotwords: tuple[str, ...] = ()
    word_timestamps: bool = False
    vad: bool = True
    exact_window: bool = False
    fillers: bool = True
    numerals: bool = False

    def __post_init__(self) -> None:
        check_choice("task", self.task or TASKS[0], TASKS)
        check_count("beam_size", self.beam_size, WIDEST_BEAM)
        if len(self.hotwords) > MOST_HOTWORDS or sum(map(len, self.hotwords)) > HOTWORD_LETTERS:
            raise OptionError(
                f"there can be at most {MOST_HOTWORDS:,} hotwords, with {HOTWORD_LETTERS:,} "
                "characters in all; keep those that the model gets wrong"
            )

    @property
    def language_codes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(tag.split("-")[0] for tag in self.language if tag != AUTO))

    @classmethod
    def parse(cls, keywords: OptionKeywords) -> Options:
        fields: dict[str, Any] = dict(keywords)
        check_keywords(fields, cls)
        typed = [part for text in _texts("language", fields) for part in text.split(",")]
        tags = (AUTO if text.strip().lower() == AUTO else language_tag(text) for text in typed)
        if not isinstance(fields.get("prompt") or "", str):
            raise OptionError("prompt must be one string; for a list of terms use hotwords")
        fields |= {
            "language": tuple(dict.fromkeys(tags)),
            "task": fields.get("task") or "",
            "prompt": " ".join(_texts("prompt", fields)),
            "hotwords": _texts("hotwords", fields),
        }
        return cls(**fields)


def _texts(name: str, fields: Mapping[str, Any]) -> tuple[str, ...]:
    """One string or several, each once and with its white space tidied."""
    value = fields.get(name)
    if value is None:
        return ()
    texts = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise OptionError(f"{name} must be a string or a list of strings")
    # Undecodable bytes in a command line arrive as lone surrogates, which no tokenizer takes.
    tidied = (" ".join(text.encode(errors="ignore").decode().split()) for text in texts)
    return tuple(dict.fromkeys(filter(None, tidied)))
