"""Finds the runs of number words in a text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from asr_runtime.pipeline.cleaning.tokens import Form, Token, Tokens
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

REACH = 4  # Words, as in "number is, uh, it's".


@dataclass(frozen=True)
class Phrase:
    """Number words with no punctuation between them, and the text that they are in."""

    tokens: Tokens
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
        return self.tokens.has_before(self.start, words, REACH)

    def token(self, at: int) -> Token:
        return self.tokens[at]

    def figure(self, text: str, more: int = 0) -> Form:
        """In its place, and that of `more` words after it."""
        return Form(self.start, self.stop + more, text)

    @property
    def opens_sentence(self) -> bool:
        last = self.token(self.start - 1)
        return not self.start or ends_sentence(last.bare + last.closing)

    def _key(self, at: int, gaps: range) -> str:
        return self.token(at).key if all(self.tokens.runs_on(gap) for gap in gaps) else ""


def phrases_in(texts: Sequence[str]) -> Iterator[Phrase]:
    tokens = Tokens(texts)
    start = 0
    while start < len(tokens):
        stop = start
        while _belongs(tokens, stop, is_first=stop == start):
            stop += 1
            if not tokens.runs_on(stop - 1) or tokens[stop - 1].pieces[-1] in LAST:
                break
        if stop > start:
            said = tuple(piece for at in range(start, stop) for piece in tokens[at].pieces)
            yield Phrase(tokens, start, stop, said)
        start = max(stop, start + 1)


def _belongs(tokens: Tokens, at: int, *, is_first: bool) -> bool:
    """Some words are part of a number only by their neighbours."""
    token = tokens[at]
    if token.is_number:
        return True
    last = "" if is_first else tokens[at - 1].pieces[-1]
    following = tokens[at + 1].pieces[0] if tokens.runs_on(at) else ""
    if token.key in OH:
        return not is_first or following in (*DIGITS, *REPEATS, "point", "")
    if token.key in REPEATS:
        return following in DIGITS
    if token.key == "point":
        return following in COUNTING or following in (*OH, *REPEATS)
    if token.key == "and":
        return last in SCALES and following in NUMBER_WORDS
    return token.key == "a" and is_first and following in SCALES
