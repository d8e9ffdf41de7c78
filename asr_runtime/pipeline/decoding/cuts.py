"""Mends the text where two spans meet in the middle of a sentence.

A model begins each span with a capital, and tends to end it with a full stop. Where that looks
wrong, it hears a few words from both sides together, and its case and punctuation there are used.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from asr_runtime.audio.speech.joining import join
from asr_runtime.pipeline.decoding.decoder import SpanDecoder
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.skips import CONTEXT_LEAD
from asr_runtime.text.alignment import align
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.scripts import (
    ends_sentence,
)
from asr_runtime.text.words import (
    TimedWord,
    Words,
    texts_of,
    with_case_of,
    with_marks_of,
    without_sentence_end,
)

LONGEST_HESITATION = 3.0  # Seconds. After a longer pause, a capital is in order.
WORDS_BEFORE, WORDS_AFTER = 5, 4
LONGEST_SIDE = 4.0  # Seconds.
# A model often stops just short of a span's end, and those words turn up between the two sides.
MOST_LOST = 3
LEAST_CERTAINTY = 0.3
WORD_SECONDS = 0.25


def mend(before: SpanResult, after: SpanResult, decoder: SpanDecoder) -> tuple[Words, Words]:
    """The words of each. Those before the last of the first stay as they are."""
    ours, theirs = before.attempt.words, after.attempt.words
    heard = _hear_across(before, after, decoder)
    places = align(texts_of((ours[-1], *theirs[:WORDS_AFTER])), texts_of(heard))
    has_last, at = places.get(0) == 0, places.get(1)
    if at is None or at > has_last + MOST_LOST:
        return ours, theirs
    lost = [word for word in heard[has_last:at] if not may_be_filler(word.text)]
    goes_on = places.get(2, len(heard) if len(theirs) == 1 else None) == at + 1
    if lost and not goes_on:  # The first word was misheard, and what matched is a later one.
        return ours, theirs
    if has_last:
        ours = (*ours[:-1], *_ending(ours[-1], heard[0], lost, theirs[0].start))
    elif at:
        ours = (*ours[:-1], with_marks_of(heard[at - 1], ours[-1]))
    first = with_case_of(heard[at], theirs[0])
    if first.text.strip()[0].islower():
        ours = (*ours[:-1], without_sentence_end(ours[-1]))
    if len(theirs) > 1 and goes_on:
        second = with_case_of(heard[at + 1], theirs[1])
        return ours, (with_marks_of(heard[at], first), second, *theirs[2:])
    return ours, (first, *theirs[1:])


def _hear_across(before: SpanResult, after: SpanResult, decoder: SpanDecoder) -> Words:
    """From the last word before the cut on."""
    *lead, last = _near(before.attempt.words[-WORDS_BEFORE:], before.attempt.words[-1])
    rest = _near(after.attempt.words[:WORDS_AFTER], after.attempt.words[0])
    first = before.span.frame_at([*lead, last][0].start - CONTEXT_LEAD)
    tail = before.span.part(first, len(before.span.voiced))
    head = after.span.part(0, after.span.frame_at(rest[-1].end) + 1)
    heard = decoder.hear_again(before.language, join([*tail.pieces, *head.pieces]), (*lead,))
    return () if heard.fault else heard.words


def _ending(last: TimedWord, heard: TimedWord, lost: list[TimedWord], latest: float) -> Words:
    """The last word, and any after it that were lost at the cut. They share its time."""
    words = [with_marks_of(heard, last), *(w for w in lost if w.certainty >= LEAST_CERTAINTY)]
    if len(words) <= len(lost):
        return (last,)
    end = min(max(last.end, last.start + WORD_SECONDS * len(words)), latest) if lost else last.end
    edges = np.linspace(last.start, end, len(words) + 1).round(3).tolist()
    return tuple(
        w._replace(start=a, end=b) for w, (a, b) in zip(words, pairwise(edges), strict=True)
    )


def needs_mending(before: SpanResult, after: SpanResult) -> bool:
    if not before.is_open or not after.attempt.words or after.attempt.fault:
        return False
    if after.span.speech_start < before.span.end:  # Two channels' speech at the same time.
        return False
    last, first = before.attempt.words[-1], after.attempt.words[0]
    runs_on = not ends_sentence(last.text) and not first.text.strip()[0].isupper()
    is_near = first.start - last.end <= LONGEST_HESITATION
    return is_near and before.language == after.language and not runs_on


def _near(words: Sequence[TimedWord], edge: TimedWord) -> list[TimedWord]:
    return [word for word in words if abs(word.start - edge.start) <= LONGEST_SIDE]
