"""Checks a table of replacements."""

from collections.abc import Mapping

from asr_runtime.errors import OptionError
from asr_runtime.text.matching import Key, key_of
from asr_runtime.text.scripts import is_spoken

MOST_REPLACEMENTS = 20_000
LONGEST_PHRASE, LONGEST_REPLACEMENT = 100, 2000  # In characters.


def check_replacements(name: str, value: object) -> dict[str, str]:
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(
        isinstance(t, str) for p in value.items() for t in p
    ):
        raise OptionError(f"{name} must map text to text, as in {{'post gress': 'Postgres'}}")
    if len(value) > MOST_REPLACEMENTS:
        raise OptionError(f"there can be at most {MOST_REPLACEMENTS:,} {name}")
    table, known = {}, dict[Key, str]()
    for phrase, new in value.items():
        # Lone surrogates could not be written to any file.
        table[phrase] = new = new.encode(errors="ignore").decode().replace("\r\n", "\n").strip(" ")
        if len(phrase) > LONGEST_PHRASE or len(new) > LONGEST_REPLACEMENT:
            raise OptionError(
                f"the replacement of {phrase!r:.40} is too long; a phrase may have "
                f"{LONGEST_PHRASE} characters, and its replacement {LONGEST_REPLACEMENT:,}"
            )
        if not is_spoken(phrase):
            raise OptionError(f"only words can be replaced, and {phrase!r:.40} has none")
        if known.setdefault(key_of(phrase), new) != new:
            raise OptionError(f"{phrase!r:.40} has two replacements; it is matched in any case")
    return table
