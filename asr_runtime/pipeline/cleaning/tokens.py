"""Words apart from their punctuation, and how a written form takes the place of some."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from asr_runtime.text.numbers import NUMBER_WORDS, OH
from asr_runtime.transcript import Word

PARTS = re.compile(r"(?P<opening>\W*)(?P<bare>.*\w|)(?P<closing>\W*)", re.DOTALL)


class Token(NamedTuple):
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


class Tokens:
    """Beyond either end they are empty."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._tokens = [*map(token_of, texts)]

    def __len__(self) -> int:
        return len(self._tokens)

    def __getitem__(self, at: int) -> Token:
        return self._tokens[at] if 0 <= at < len(self._tokens) else Token()

    def runs_on(self, at: int) -> bool:
        """Whether no mark parts it from the next."""
        return not self[at].closing and not self[at + 1].opening

    def has_before(self, at: int, keys: frozenset[str], reach: int) -> bool:
        return any(self[at - back].key in keys for back in range(1, reach + 1))


class Form(NamedTuple):
    """The text that takes the place of some words, between their own marks."""

    start: int
    stop: int
    text: str
    is_guess: bool = False  # Whether it reads a word as another that sounds like it.


def token_of(text: str) -> Token:
    opening, bare, closing = _parts(text)
    key = bare.lower().replace("\u2019", "'")
    pieces = tuple(key.replace("'", "-").split("-"))
    return Token(opening.strip(), bare, closing.strip(), key, pieces)


def with_forms(words: Sequence[Word], forms: Iterable[Form]) -> list[Word]:
    """The forms are in order, and do not overlap."""
    written, done = list[Word](), 0
    for form in forms:
        written += [*words[done : form.start], _merged(words[form.start : form.stop], form)]
        done = form.stop
    return [*written, *words[done:]]


def _merged(words: Sequence[Word], form: Form) -> Word:
    """It lasts as long as its words, and is as unsure as the least sure of them."""
    heard = (w.text.strip() if w.alternative is None else w.alternative for w in words)
    is_disputed = form.is_guess or any(word.alternative is not None for word in words)
    closing = _parts(words[-1].text)[2].removeprefix("." * form.text.endswith("."))
    return replace(
        min(words, key=attrgetter("probability")),
        text=_parts(words[0].text)[0] + form.text + closing,
        start=words[0].start,
        end=words[-1].end,
        doubtful=form.is_guess or any(word.doubtful for word in words),
        alternative=" ".join(filter(None, heard)) if is_disputed else None,
    )


def _parts(text: str) -> tuple[str, ...]:
    match = PARTS.match(text)
    assert match
    return match.groups()


def with_alternatives_of(words: Sequence[Word], kept: Sequence[Word]) -> list[Word]:
    """A disputed phrase has its alternative on its first word, which may not have been kept."""
    remaining, owed = {(word.start, word.end) for word in kept}, None
    heirs: dict[tuple[float, float], str] = {}
    for word in words:
        if word.alternative != "":
            owed = None
        if (word.start, word.end) not in remaining:
            owed = owed or word.alternative
        elif owed:
            heirs[word.start, word.end], owed = owed, None
    return [replace(w, alternative=heirs.get((w.start, w.end), w.alternative)) for w in kept]
