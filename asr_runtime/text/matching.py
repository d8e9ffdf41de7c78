"""Finds whole words and phrases in a text, in any case, and with hyphens or spaces."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from asr_runtime.text.scripts import UNSPACED

LETTER = rf"(?:(?!{UNSPACED.pattern})[\w\u0300-\u036f])"
ATOM = re.compile(rf"{LETTER}+|[^\s-]")
# What makes a word go on: a letter, perhaps after a joining mark. A possessive's ending does not.
GOES_ON = re.compile(rf"(?!['\u2019]s\b)(?:[-'\u2019.@/]|(?<=\d)[,:](?=\d))?{LETTER}")
WENT_BEFORE = re.compile(rf"(?<={LETTER})|(?<={LETTER}[-'\u2019.@/])|(?<=\d[,:])\d")

Key = tuple[str, ...]


class Match(NamedTuple):
    start: int
    end: int
    value: str


def key_of(phrase: str) -> Key:
    """The same for all the spellings that match each other."""
    return tuple(map(_folded, ATOM.findall(phrase)))


class PhraseTable:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = {key_of(phrase): value for phrase, value in values.items()}
        self._beginnings = {key[:size] for key in self._values for size in range(1, len(key) + 1)}

    def __len__(self) -> int:
        return len(self._values)

    def matches(self, text: str) -> Iterator[Match]:
        """In order and without overlaps. Of those that begin together, the longest wins."""
        atoms, done = [*ATOM.finditer(text)], 0
        keys = [_folded(atom[0]) for atom in atoms]
        for first, atom in enumerate(atoms):
            if atom.start() < done or _is_within_word(text, atom.start(), WENT_BEFORE):
                continue
            found = None
            for last in range(first, len(atoms)):
                if (key := tuple(keys[first : last + 1])) not in self._beginnings:
                    break
                if key in self._values and not _is_within_word(text, atoms[last].end(), GOES_ON):
                    found = Match(atom.start(), atoms[last].end(), self._values[key])
            if found:
                done = found.end
                yield found


def _folded(atom: str) -> str:
    return unicodedata.normalize("NFC", atom.casefold()).replace("\u2019", "'")


def _is_within_word(text: str, at: int, neighbour: re.Pattern[str]) -> bool:
    sides = text[max(at - 1, 0) : at + 1]
    if UNSPACED.search(sides):
        return False
    # The vowel signs of Indian scripts are no letters to a regular expression.
    has_sign = any(unicodedata.category(each)[0] == "M" for each in sides)
    is_joined = (
        len(sides) == 2 and has_sign and all(unicodedata.category(c)[0] in "LM" for c in sides)
    )
    return is_joined or bool(neighbour.match(text, at))
