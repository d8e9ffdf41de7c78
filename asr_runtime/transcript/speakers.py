"""Speakers' labels and names."""

from collections.abc import Container, Iterator
from itertools import count
from string import ascii_uppercase

from asr_runtime.errors import OptionError

LONGEST_NAME = 200  # Characters.


def speaker_label(index: int) -> str:
    """From 0: A to Z, and then AA, as a spreadsheet names its columns."""
    rounds, letter = divmod(index, len(ascii_uppercase))
    return (speaker_label(rounds - 1) if rounds else "") + ascii_uppercase[letter]


def letters_besides(names: Container[str]) -> Iterator[str]:
    return (label for label in map(speaker_label, count()) if label not in names)


def check_name(name: object) -> None:
    if not isinstance(name, str) or not name.strip() or len(name) > LONGEST_NAME:
        raise OptionError(
            f"a speaker's name must be text of 1 to {LONGEST_NAME} characters, not {name!r:.40}"
        )
    if any("\ud800" <= letter <= "\udfff" for letter in name):  # Undecodable bytes in a command.
        raise OptionError(f"the name {name!r:.40} is not valid Unicode")
