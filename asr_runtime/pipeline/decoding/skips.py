"""Finds speech that a model passed over between two words, and fits in what it says there."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import TypeAlias

from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import Attempt
from asr_runtime.pipeline.decoding.no_speech import is_mostly_clear
from asr_runtime.pipeline.decoding.timing import place_words
from asr_runtime.text.alignment import count_repeated
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.scripts import ends_sentence, letters, spoken_length
from asr_runtime.text.words import TimedWord, Words, retimed, texts_of, without_sentence_end

Continue: TypeAlias = Callable[[Span, Words], Attempt]

# Seconds of speech that fall to one word, beyond what its letters take. Less is usually an "um".
LEAST_SURPLUS = 0.8
LETTER_SECONDS = 0.07
FASTEST = 2.0  # Times that pace. "Thank you for watching" can be written for a mere breath.
CONTEXT_WORDS = 2
CONTEXT_LEAD = 0.06  # Word times are not exact.
FEWEST_NEW_WORDS = 3
# What a model invents for a scrap of sound is short, so short finds must be surer.
LEAST_CONFIDENCE, SURE_CONFIDENCE, STOCK_PHRASE_WORDS = 0.4, 0.6, 5


def fill_skips(words: Words, span: Span, decode: Continue) -> Words:
    """`decode` gives the words of a part of the span that follow those with which it begins.

    A model skips to speech that it finds easier, so each stretch is decoded without what follows.
    """
    for index in reversed(range(len(words))):
        before, word, after = words[:index], words[index], words[index + 1 :]
        start, end = word.start if before else span.start, after[0].start if after else span.end
        surplus = _speech(span, start, end) - LETTER_SECONDS * spoken_length(word.text)
        if surplus < LEAST_SURPLUS or any(map(str.isdigit, word.text)):  # Figures are slow to say.
            continue
        # The word itself may lie on either side of what was skipped, so it is decoded again too.
        context = before[-CONTEXT_WORDS:] if before and not ends_sentence(before[-1].text) else ()
        part = _part(span, context[0].start - CONTEXT_LEAD if context else start, end)
        new = _new_words(part, context, decode, before, after)
        if sum(not may_be_filler(each.text) for each in new) > FEWEST_NEW_WORDS:
            words = _spliced(before, _with_word(new, word, after), after) or words
    return words


def _part(span: Span, start: float, end: float) -> Span:
    first = min(span.frame_at(start), len(span.voiced) - 1)
    return span.part(first, max(span.frame_at(end), first + 1))


def _speech(span: Span, start: float, end: float) -> float:
    if end - start < LEAST_SURPLUS:
        return 0.0
    part = _part(span, start, end)
    return part.speech_seconds if is_mostly_clear(part) else 0.0


def _new_words(part: Span, context: Words, decode: Continue, before: Words, after: Words) -> Words:
    """None unless they are credible, and without any that repeat their neighbours."""
    found, prefix = decode(part, context), retimed(context, part.seconds_at)
    least = SURE_CONFIDENCE if len(found.words) <= STOCK_PHRASE_WORDS else LEAST_CONFIDENCE
    seconds = LETTER_SECONDS * spoken_length(found.text)
    if found.fault or found.confidence < least or seconds > FASTEST * part.speech_seconds:
        return ()
    # With the prefix, or the first new word would be stretched over its sound.
    placed = place_words(replace(found, words=prefix + found.words), part, are_timed=True).words
    new = placed[len(prefix) :]
    new = new[count_repeated(texts_of(before), texts_of(new)) :]
    return new[: len(new) - count_repeated(texts_of(new), texts_of(after))]


def _with_word(new: Words, word: TimedWord, after: Words) -> Words:
    """If it was not heard again, it goes before the new words where they leave room, or after."""
    if letters(word.text) in (letters(each.text) for each in new):
        return new
    if new[0].start - word.start >= LETTER_SECONDS * len(word.text):
        return (word._replace(end=min(word.end, new[0].start)), *new)
    if not after or word.text.strip()[0].isupper() != ends_sentence(new[-1].text):
        return new
    end = after[0].start
    start = max((new[-1].start + end) / 2, end - LETTER_SECONDS * len(word.text))
    moved = word._replace(start=round(start, 3), end=end)
    return (*new[:-1], new[-1]._replace(end=min(new[-1].end, moved.start)), moved)


def _spliced(before: Words, new: Words, after: Words) -> Words | None:
    if after and after[0].text.strip()[0].islower():
        new = (*new[:-1], without_sentence_end(new[-1]))
    ending = [word._replace(end=min(word.end, new[0].start)) for word in before[-1:]]
    middle = (*ending, *new)
    is_in_order = all(a.start < a.end <= b.start for a, b in pairwise((*middle, *after[:1])))
    return (*before[:-1], *middle, *after) if is_in_order else None
