"""Finds speech that a model passed over between two words, and fits in what it says there."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import dropwhile, pairwise
from typing import TypeAlias

from asr_runtime.model import Attempt, TimedWord
from asr_runtime.pipeline.timing import place_words
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.scripts import ends_sentence, letters
from asr_runtime.vad.spans import Span
from asr_runtime.words import without_sentence_end

Words: TypeAlias = tuple[TimedWord, ...]
Continue: TypeAlias = Callable[[Span, Sequence[TimedWord]], Attempt]

# Seconds of clear speech. Less is usually a drawn-out word or an "um".
SHORTEST_SKIP = 0.8
SHORTEST_ALONE = 1.2
CONTEXT_WORDS = 2
LETTER_SECONDS = 0.05
LEAST_CONFIDENCE = 0.4


def fill_skips(words: Words, span: Span, decode: Continue) -> Words:
    """`decode` gives the words of a part of the span that follow those with which it begins."""
    ends, starts = [span.start, *(w.end for w in words)], [*(w.start for w in words), span.end]
    for index in reversed(range(len(words) + 1)):
        before, after = words[:index], words[index:]
        first, last = span.frame_at(ends[index]), span.frame_at(starts[index])
        seconds = span.part(first, last).clear_seconds if first < last else 0
        # Figures take long to say, and are hard to time.
        if seconds < SHORTEST_SKIP or any(map(_has_figures, before[-1:] + after[:1])):
            continue
        new: Words = ()
        if before and not ends_sentence(before[-1].text):
            context = before[-CONTEXT_WORDS:]
            part = span.part(max(span.frame_at(context[0].start) - 1, 0), last)
            new = _new_words(part, context, decode, before, after)
        if not new and (seconds >= SHORTEST_ALONE or not before or ends_sentence(before[-1].text)):
            new = _new_words(span.part(first if before else 0, last), (), decode, before, after)
        words = _spliced(before, new, after) if new else words
    return words


def _new_words(part: Span, context: Words, decode: Continue, before: Words, after: Words) -> Words:
    """None unless they are credible, and say more than the words around them."""
    prefix = tuple(
        word._replace(start=part.seconds_at(word.start), end=part.seconds_at(_soonest_end(word)))
        for word in context
    )
    found = decode(part, prefix)
    if found.fault or found.confidence < LEAST_CONFIDENCE:
        return ()
    # With the prefix, or the first new word would be stretched over its sound.
    placed = place_words(replace(found, words=prefix + found.words), part, are_timed=True).words
    new = placed[len(prefix) :]
    new = new[_overlap(before, new) :]
    new = tuple(dropwhile(lambda word: may_be_filler(word.text), new))
    return new[: len(new) - _overlap(new, after)]


def _spliced(before: Words, new: Words, after: Words) -> Words:
    if after and after[0].text.strip()[0].islower():
        new = (*new[:-1], without_sentence_end(new[-1]))
    ending = [word._replace(end=min(word.end, new[0].start)) for word in before[-1:]]
    middle = (*ending, *new)
    is_in_order = all(a.start < a.end <= b.start for a, b in pairwise((*middle, *after[:1])))
    return (*before[:-1], *middle, *after) if is_in_order else before + after


def _has_figures(word: TimedWord) -> bool:
    return any(map(str.isdigit, word.text))


def _soonest_end(word: TimedWord) -> float:
    """Its own end has been drawn out into the skip."""
    return min(word.end, word.start + LETTER_SECONDS * len(word.text))


def _overlap(first: Words, second: Words) -> int:
    """How many words end the first and also begin the second."""
    ours, theirs = ([letters(word.text) for word in some] for some in (first, second))
    counts = range(min(len(ours), len(theirs)), 0, -1)
    return next((count for count in counts if ours[-count:] == theirs[:count]), 0)
