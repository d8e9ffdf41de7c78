"""Each takes a keyword's name and what was passed, and gives the value that Options holds."""

from collections.abc import Iterable
from typing import Any

from asr_runtime.errors import OptionError
from asr_runtime.support.validation import check_choice, check_number
from asr_runtime.text.languages import language_tag

TASKS = ("transcribe", "translate")
TURN_ENDS = ("pause", "words")
AUTO = "auto"  # Any language, even where the model declares one.
MOST_HOTWORDS, HOTWORD_LETTERS = 20_000, 400_000  # The second is for all of them together.
LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000


def languages(name: str, value: object) -> tuple[str, ...]:
    typed = [part for text in _texts(name, value) for part in text.split(",")]
    tags = (AUTO if text.strip().lower() == AUTO else language_tag(text) for text in typed)
    return tuple(dict.fromkeys(tags))


def switch(name: str, value: object) -> bool | None:
    return None if value is None else bool(value)


def task(name: str, value: object) -> str:
    return check_choice(name, value, TASKS) if value else ""


def prompt(name: str, value: object) -> str:
    if not isinstance(value or "", str):
        raise OptionError("prompt must be one string; for a list of terms use hotwords")
    return " ".join(_texts(name, value))


def hotwords(name: str, value: object) -> tuple[str, ...]:
    terms = _texts(name, value)
    if len(terms) > MOST_HOTWORDS or sum(map(len, terms)) > HOTWORD_LETTERS:
        raise OptionError(
            f"there can be at most {MOST_HOTWORDS:,} hotwords, with {HOTWORD_LETTERS:,} "
            "characters in all; keep those that the model gets wrong"
        )
    return terms


def sample_rate(name: str, value: object) -> float:
    return check_number(name, value, LOWEST_RATE, HIGHEST_RATE)


def pause(name: str, value: object) -> float | None:
    return None if value is None else check_number(name, value, 0.1, 3600)


def progress(name: str, value: object) -> object:
    if value is not None and not callable(value):
        raise OptionError(f"{name} must be a function of the seconds done and the total")
    return value


def cancel(name: str, value: object) -> object:
    if value is not None and not hasattr(value, "is_set"):
        raise OptionError(f"{name} must be a threading.Event")
    return value


def _texts(name: str, value: Any) -> tuple[str, ...]:
    """One string or several, each once and with its white space tidied."""
    if value is None:
        return ()
    texts = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise OptionError(f"{name} must be a string or a list of strings")
    # Undecodable bytes in a command line arrive as lone surrogates, which no tokenizer takes.
    tidied = (" ".join(text.encode(errors="ignore").decode().split()) for text in texts)
    return tuple(dict.fromkeys(filter(None, tidied)))
