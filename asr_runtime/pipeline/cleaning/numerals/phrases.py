"""Finds the runs of number words in a text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from asr_runtime.text.numbers import (
    COUNTING,
    DIGITS,
    LAST,
    NUMBER_WORDS,
    OH,
    REPEATS,
    SCALES,
)
from asr_runtime.text.scripts import ends_sentence

PARTS = re.compile(r"(?P<opening>\W*)(?P<bare>.*\w|)(?P<closing>\W*)", re.DOTALL)
REACH = 4  # Words, as in "number is, uh, it's".


class Token(NamedTuple):
    """A word, apart from its punctuation."""

    opening: str = ""
    bare: str = ""
    closing: str = ""
    key: str = ""  # In lower case.
    pieces: tuple[str, ...] = ("",)  # The key, split at hyphens and apostrophes.

    @property
    def is_number(self) -> bool:
        if len(self.pieces) == 1:
            return self.key in NUMBER_WORDS or self.key[:1].isdigit()
        return all(piece in NUMBER_WORDS or piece in OH for piece in self.pieces)


class Figure(NamedTuple):
    """The text that takes the place of some words."""

    start: int
    stop: int
    text: str


@dataclass(frozen=True)
class Phrase:
    """Number words with no punctuation between them, and the text that they are in."""

    tokens: Sequence[Token]
    start: int
    stop: int
    said: tuple[str, ...]

    def before(self, distance: int = 1) -> str:
        """An earlier word of the same clause, or nothing."""
        return self._key(self.start - distance, range(self.start - distance, self.start))

    def after(self, distance: int = 1) -> str:
        """A later word of the same clause, or nothing."""
        at = self.stop - 1 + distance
        return self._key(at, range(self.stop - 1, at))

    def is_soon_after(self, words: frozenset[str]) -> bool:
        """Across punctuation too."""
        return any(self.token(self.start - back).key in words for back in range(1, REACH + 1))

    def token(self, at: int) -> Token:
        return _at(self.tokens, at)

    def figure(self, text: str, more: int = 0) -> Figure:
        """In its place, and that of `more` words after it."""
        return Figure(self.start, self.stop + more, text)

    @property
    def opens_sentence(self) -> bool:
        last = self.token(self.start - 1)
        return not self.start or ends_sentence(last.bare + last.closing)

    def _key(self, at: int, gaps: range) -> str:
        return self.token(at).key if all(_runs_on(self.tokens, gap) for gap in gaps) else ""


def phrases_in(texts: Sequence[str]) -> Iterator[Phrase]:
    tokens = [_token(text) for text in texts]
    start = 0
    while start < len(tokens):
        stop = start
        while _belongs(tokens, stop, is_first=stop == start):
            stop += 1
            if not _runs_on(tokens, stop - 1) or tokens[stop - 1].pieces[-1] in LAST:
                break
        if stop > start:
            said = tuple(piece for token in tokens[start:stop] for piece in token.pieces)
            yield Phrase(tokens, start, stop, said)
        start = max(stop, start + 1)


def _belongs(tokens: Sequence[Token], at: int, *, is_first: bool) -> bool:
    """Some words are part of a number only by their neighbours."""
    token = _at(tokens, at)
    if token.is_number:
        return True
    last = "" if is_first else tokens[at - 1].pieces[-1]
    following = _at(tokens, at + 1).pieces[0] if _runs_on(tokens, at) else ""
    if token.key in OH:
        return not is_first or following in (*DIGITS, *REPEATS, "point", "")
    if token.key in REPEATS:
        return following in DIGITS
    if token.key == "point":
        return following in COUNTING or following in (*OH, *REPEATS)
    if token.key == "and":
        return last in SCALES and following in NUMBER_WORDS
    return token.key == "a" and is_first and following in SCALES


def _token(text: str) -> Token:
    match = PARTS.match(text)
    assert match
    opening, bare, closing = match.groups()
    key = bare.lower().replace("\u2019", "'")
    pieces = tuple(key.replace("'", "-").split("-"))
    return Token(opening.strip(), bare, closing.strip(), key, pieces)


def _at(tokens: Sequence[Token], at: int) -> Token:
    return tokens[at] if 0 <= at < len(tokens) else Token()


def _runs_on(tokens: Sequence[Token], at: int) -> bool:
    return not _at(tokens, at).closing and not _at(tokens, at + 1).opening
