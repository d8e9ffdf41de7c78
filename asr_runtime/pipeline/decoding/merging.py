"""Merges two models' words for the same sound. Where they differ, the surer model decides."""

import math
import re
from collections import deque
from collections.abc import Container, Iterator, Sequence
from statistics import fmean

from asr_runtime.text.alignment import align
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.numbers import NUMBER_WORDS
from asr_runtime.text.scripts import ends_sentence, letters
from asr_runtime.text.words import (
    TimedWord,
    Words,
    capitalised,
    texts_of,
    with_case_of,
    with_marks_of,
    without_marks,
)

Interval = tuple[float, float]

NEAR = 1.0  # Seconds. The same word further away is another one.
# Certainties. The writer knows the context better, so the checker must lead by this much.
LEAD = 0.1
# What hearing nothing counts as. The checker passes over speech in meetings, so its silence counts
# only after the last word that both heard, where a writer may invent an ending.
WRITERS_SILENCE, CHECKERS_SILENCE = 0.6, 0.8
LONGEST_INVENTION = 2  # Words.


def merge(
    ours: Words, theirs: Words, doubts: Sequence[Interval], terms: Container[str] = ()
) -> Words:
    """Our numbers, `terms`, capitals and marks stay. A word on which the two differ is doubtful.

    They heard the `doubts`, and perhaps a little around each. Elsewhere our words stand.
    """
    merged: list[TimedWord] = []
    for own, other, shared in _differences(ours, _without_opening_capitals(theirs), doubts):
        before = merged[-1] if merged else None
        if _letters(own) == _letters(other) or _has_figures(own + other):
            merged += own
        elif not _is_kept(own, terms) and _is_outvoted(own, other, before, shared):
            if before and not other:
                merged[-1] = _disputed(with_marks_of(own[-1], before), (before, *own))
            merged += _against(_in_place_of(own, other, before, shared), own)
        elif own:
            merged += _against(own, other)
        elif before:
            merged[-1] = _disputed(before, (before, *other))
        elif shared:
            shared = _disputed(shared, (*other, shared))
        merged += [shared] if shared else []
    return _in_order(merged)


def _differences(
    ours: Words, theirs: Words, doubts: Sequence[Interval]
) -> Iterator[tuple[Words, Words, TimedWord | None]]:
    """What each has before the next word that is not in question, and that word."""
    places = align(texts_of(ours), texts_of(theirs))
    places = {a: b for a, b in places.items() if abs(_middle(ours[a]) - _middle(theirs[b])) < NEAR}
    matched = {*places.values()}
    rivals = deque(
        word
        for at, word in enumerate(theirs)
        if at not in matched and _is_in(word, doubts) and not may_be_filler(word.text)
    )
    order, own = {word: at for at, word in enumerate(theirs)}, []
    for at, word in enumerate(ours):
        if at not in places and _is_in(word, doubts):
            own.append(word)
            continue
        count = sum(
            order[r] < places[at] if at in places else _middle(r) < word.start for r in rivals
        )
        other = tuple(rivals.popleft() for _ in range(count))
        yield tuple(own), other, word
        own = []
    yield tuple(own), tuple(rivals), None


def _middle(word: TimedWord) -> float:
    return (word.start + word.end) / 2


def _is_in(word: TimedWord, doubts: Sequence[Interval]) -> bool:
    """Whether most of it lies in one, or it covers most of one."""
    overlaps = ((min(word.end, end) - max(word.start, start), end - start) for start, end in doubts)
    return any(2 * shared >= min(word.end - word.start, whole) for shared, whole in overlaps)


def _letters(words: Words) -> str:
    return "".join(letters(word.text) for word in words if not may_be_filler(word.text))


def _has_figures(words: Words) -> bool:
    """Two ways to write a number are no disagreement."""
    return any(map(str.isdigit, _letters(words)))


def _is_kept(words: Words, terms: Container[str]) -> bool:
    """A hotword wins by its bonus, so it seems less sure than it is."""
    return any(text in NUMBER_WORDS or text in terms for text in map(letters, texts_of(words)))


def _is_outvoted(
    own: Words, other: Words, before: TimedWord | None, after: TimedWord | None
) -> bool:
    if not own:  # Words for a time that ours fill are only another reading of those.
        room = (after.start if after else math.inf) - (before.end if before else 0.0)
        return 2 * room >= other[-1].end - other[0].start and _certainty(other) > WRITERS_SILENCE
    if not other:
        is_ending = before and not (after or ends_sentence(before.text))
        return (
            bool(is_ending)
            and len(own) <= LONGEST_INVENTION
            and _certainty(own) + LEAD < CHECKERS_SILENCE
        )
    return _certainty(other) > _certainty(own) + LEAD and not _is_respelt(own, other)


def _is_respelt(own: Words, other: Words) -> bool:
    """As "alright" and "all right" are."""
    shorter, longer = sorted((_letters(own), _letters(other)), key=len)
    return len(own) != len(other) and len(align(shorter, longer)) >= len(longer) - 1


def _certainty(words: Words) -> float:
    return fmean(word.certainty for word in words)


def _in_place_of(
    own: Words, other: Words, before: TimedWord | None, after: TimedWord | None
) -> Words:
    """Their words, with the marks that ours had, and a capital where a sentence begins."""
    words = [
        without_marks(word)._replace(text=_spaced(without_marks(word)), spelling=())
        for word in other
    ]
    if words and (before is None or ends_sentence(before.text)):
        words[0] = with_case_of(own[0], words[0]) if own else capitalised(words[0])
        if not own and (not after or after.text.strip()[0].isupper()):
            words[-1] = with_marks_of(other[-1], words[-1])
    if words and own:
        words[-1] = with_marks_of(own[-1], words[-1])
    return tuple(words)


def _without_opening_capitals(words: Words) -> Words:
    """Their sentences need not begin where ours do. The capitals that are left mark names."""
    return tuple(
        with_case_of(word._replace(text="a"), word)
        if ends_sentence(before) and not re.match(r"\s*I\b", word.text)
        else word
        for before, word in zip([".", *texts_of(words)], words, strict=False)
    )


def _spaced(word: TimedWord) -> str:
    is_spaced = word.text[0].isspace() or not word.text.isascii()
    return word.text if is_spaced else f" {word.text}"


def _against(words: Words, other: Words) -> Words:
    """Put in place of the words, their alternatives give the other model's text."""
    shares = [other[at : at + 1] for at in range(len(words) - 1)] + [other[len(words) - 1 :]]
    return tuple(map(_disputed, words, shares))


def _disputed(word: TimedWord, other: Words) -> TimedWord:
    text = "".join(without_marks(each).text for each in other).strip()
    return word._replace(doubtful=True, alternative=text)


def _in_order(words: list[TimedWord]) -> Words:
    """The two models' times differ a little, so a word from one may overlap the other's."""
    for at in range(1, len(words)):
        before, word = words[at - 1], words[at]
        if word.start < before.end:
            end = max(word.end, before.end)
            edge = round((max(word.start, before.start) + min(before.end, end)) / 2, 3)
            words[at - 1], words[at] = before._replace(end=edge), word._replace(start=edge, end=end)
    return tuple(words)
