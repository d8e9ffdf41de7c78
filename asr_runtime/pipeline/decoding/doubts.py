"""The intervals of a result that are worth hearing again, in the recording's time."""

from itertools import groupby, pairwise

import numpy as np

from asr_runtime.audio.speech.spans import Span, runs
from asr_runtime.pipeline.decoding.identify import is_stray_english, without_openers
from asr_runtime.pipeline.decoding.no_speech import SHORTEST_SENTENCE, is_mostly_clear, seems_spoken
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.pipeline.decoding.timing import Interval
from asr_runtime.text.digits import digits_of
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.said import stands_alone
from asr_runtime.text.scripts import spoken_length
from asr_runtime.text.words import Words, texts_of

UNSURE = 0.62  # The certainty below which a word is worth a second model's time.
FEWEST_DIGITS = 6  # Of a number that is. The models are sure of digits that they add or lose.
# In seconds.
SHORTEST_GAP = 0.3  # Of speech without words.
LETTER = 0.07  # What it takes to say one.
CONTEXT = 1.2  # On each side of a doubt. With half as much, the checker mends half as many.


def unsure_words(result: SpanResult) -> list[Interval]:
    words = (w for w in result.words if w.certainty < UNSURE and not may_be_filler(w.text))
    return [(word.start, word.end) for word in words]


def long_numbers(result: SpanResult, fewest: int = FEWEST_DIGITS) -> list[Interval]:
    pairs = zip(result.words, stands_alone(texts_of(result.words)), strict=True)
    groups = ([w for w, _ in run] for alone, run in groupby(pairs, lambda p: p[1]) if not alone)
    return [(own[0].start, own[-1].end) for own in groups if len(digits_of(own)) >= fewest]


def stray_words(result: SpanResult) -> list[Interval]:
    """English ones amid another language, into which a model has begun to translate."""
    words = result.words if result.language not in (None, "en") else ()
    texts = without_openers(texts_of(words))
    pairs = zip(words, texts, strict=True)
    return [(w.start, w.end) for w, text in pairs if is_stray_english(text, result.language)]


def gaps(words: Words, span: Span, shortest: float = SHORTEST_GAP) -> list[Span]:
    """The stretches between words that hold at least that many seconds of speech."""
    edges = [0, *(span.frame_at(t) for w in words for t in (w.start, w.end)), len(span.voiced)]
    parts = (span.part(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b)
    return [piece for part in parts for piece in part.pieces if piece.speech_seconds >= shortest]


def wordless_turns(result: SpanResult) -> list[Interval]:
    turns = ((piece.start, piece.end) for piece in result.span.pieces if seems_spoken(piece))
    return [(a, b) for a, b in turns if not any(a < w.end and w.start < b for w in result.words)]


def skips(result: SpanResult, least: float = SHORTEST_SENTENCE) -> list[Interval]:
    """Where a word has that much more clear speech than it needs, before the next one begins.

    A model that skips may stretch a word over the gap, so the word is a part of the doubt.
    """
    span, words = result.span, result.words
    edges = pairwise([span.start, *(word.start for word in words[1:]), span.end])
    return [
        (start, end)
        for (start, end), text in zip(edges, texts_of(words) or [""], strict=True)
        if end - start > (needed := least + LETTER * spoken_length(text))
        and (part := span.during(start, end)).speech_seconds > needed
        and is_mostly_clear(part)
    ]


def with_context(doubts: list[Interval], result: SpanResult) -> list[Interval]:
    """Cut between words, and made one where they meet."""
    span, words = result.span, result.words
    wanted = np.zeros(len(span.voiced), bool)
    for start, end in doubts:
        start, end = start - CONTEXT, end + CONTEXT
        start = min([start, *(word.start for word in words if word.start < start < word.end)])
        end = max([end, *(word.end for word in words if word.start < end < word.end)])
        wanted[span.frame_at(start) : span.frame_at(end) + 1] = True
    return [(part.start, part.end) for part in (span.part(*run) for run in runs(wanted))]
