"""Timed words, and how the tokens that a search found are grouped into them."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from asr_runtime.text.abbreviations import LEADS_ON
from asr_runtime.text.alignment import count_covered
from asr_runtime.text.detokenizer import Vocabulary
from asr_runtime.text.scripts import (
    CLAUSE_MARKS,
    CLOSERS,
    SENTENCE_MARKS,
    ends_sentence,
    group_words,
    is_spoken,
)
from asr_runtime.text.unknown import UNKNOWN

# Of a character that is missing, however sure the model is that it cannot write it.
UNKNOWN_LOGPROB = math.log(0.1)

MARKS = "".join(SENTENCE_MARKS + CLAUSE_MARKS)


class TimedWord(NamedTuple):
    text: str  # With the space before it.
    logprobs: tuple[float, ...]  # One for each of its pieces.
    certainty: float  # The probability of its least likely piece, punctuation aside.
    spelling: tuple[int, ...]  # Those pieces, in a form that only the model reads.
    # A model counts seconds from the start of the span, and leaves 0 where it cannot time words.
    start: float = 0.0
    end: float = 0.0
    doubtful: bool = False
    alternative: str | None = None  # What a second model heard instead. Empty if it heard nothing.

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


Words: TypeAlias = tuple[TimedWord, ...]
Timer: TypeAlias = Callable[[list[list[int]]], Iterable[tuple[float, float]]]


def timed_words(
    vocabulary: Vocabulary, tokens: tuple[int, ...], logprobs: tuple[float, ...], timer: Timer
) -> tuple[TimedWord, ...]:
    """`timer` gives each word's start and end, from the places of the tokens that spell it."""
    pieces = vocabulary.pieces(tokens)
    if not is_spoken("".join(pieces)):  # Dots or notes of music are a model's "no words".
        return ()
    pairs = zip(pieces, logprobs, strict=False)  # A last one may be for the end of the text.
    logprobs = tuple(min(own, UNKNOWN_LOGPROB) if piece == UNKNOWN else own for piece, own in pairs)
    groups = group_words(pieces)
    # Punctuation has no sound, and so no time.
    spelling = [[at for at in group if is_spoken(pieces[at]) or not pieces[at]] for group in groups]
    return tuple(
        TimedWord(
            "".join(pieces[group.start : group.stop]).rstrip(),
            logprobs[group.start : group.stop],
            math.exp(
                min(logprobs[at] for at in group if is_spoken(pieces[at]) or pieces[at] == UNKNOWN)
            ),
            tokens[group.start : group.stop],
            *times,
        )
        for group, times in zip(groups, timer(spelling), strict=True)
    )


def retimed(words: Iterable[TimedWord], time_of: Callable[[float], float]) -> Words:
    return tuple(w._replace(start=time_of(w.start), end=time_of(w.end)) for w in words)


def moved(words: Iterable[TimedWord], seconds: float) -> Words:
    return retimed(words, lambda time: max(time + seconds, 0.0))


def texts_of(words: Iterable[TimedWord]) -> list[str]:
    return [word.text for word in words]


def without_sentence_end(word: TimedWord) -> TimedWord:
    marks = "".join(SENTENCE_MARKS) if ends_sentence(word.text) else ""
    return word._replace(text=word.text.rstrip(marks))


def without_marks(word: TimedWord) -> TimedWord:
    return with_marks_of(word._replace(text=""), word)


def with_marks_of(model: TimedWord, word: TimedWord) -> TimedWord:
    """Signs such as % stay, and so do quotes and the full stop of an abbreviation."""
    if any(LEADS_ON.fullmatch(w.text) or w.text.endswith((*CLOSERS,)) for w in (model, word)):
        return word
    marks = model.text[len(model.text.rstrip(MARKS)) :]
    return word._replace(text=word.text.rstrip(MARKS) + marks)


def with_case_of(model: TimedWord, word: TimedWord) -> TimedWord:
    """Only its first letter changes, and not that of a word such as NASA."""
    at = next(at for at, letter in enumerate(word.text) if letter.isalnum())
    initial, rest = word.text[at], word.text[at + 1 :]
    if rest == rest.lower():
        is_lower = next(filter(str.isalnum, model.text)).islower()
        initial = initial.lower() if is_lower else initial.upper()
    return word._replace(text=word.text[:at] + initial + rest)


def capitalised(word: TimedWord) -> TimedWord:
    return with_case_of(word._replace(text="A"), word)


def words_after(known: Sequence[TimedWord], words: Sequence[TimedWord]) -> tuple[TimedWord, ...]:
    """Those that follow the known ones, which may have been written a little differently."""
    return tuple(words[count_covered(texts_of(known), texts_of(words)) :])
