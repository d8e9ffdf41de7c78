"""Has a second model hear what the writer is unsure of, or left without words."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from asr_runtime.audio.speech.joining import join
from asr_runtime.audio.speech.spans import Span, runs
from asr_runtime.models.seam import Attempt, Fault
from asr_runtime.pipeline.decoding.decoder import SpanDecoder
from asr_runtime.pipeline.decoding.guards import LEAST_CONFIDENCE, gaps
from asr_runtime.pipeline.decoding.merging import Interval, merge
from asr_runtime.pipeline.decoding.no_speech import may_be_noise
from asr_runtime.pipeline.decoding.result import SpanResult
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.scripts import ends_sentence
from asr_runtime.text.words import Words, capitalised

UNSURE = 0.62  # The certainty below which a word is worth the checker's time.
SURE_CAPITAL = 0.9
# In seconds.
SHORTEST_GAP = 0.3  # Of speech without words.
CONTEXT = 1.2  # On each side of a doubt. With half as much, the checker mends half as many.


def is_in_doubt(result: SpanResult) -> bool:
    attempt = result.attempt
    return bool(not attempt.words or attempt.fault or _doubts(attempt.words, result.span))


def review(result: SpanResult, checker: SpanDecoder, *, hears_all: bool) -> SpanResult:
    span, ours, fault = result.span, result.attempt.words, result.attempt.fault
    if not ours:
        return _instead(result, checker)
    doubts = [(span.start, span.end)] if hears_all or fault else _doubts(ours, span)
    heard = checker.hear(_with_context(doubts, ours, span), result.language)
    words = merge(ours, heard.words, doubts, checker.config.terms)
    words = _without_title(words, heard.words)
    # Speech that still lacks words gets a warning of its own.
    attempt = replace(
        result.attempt, words=words, fault=None if fault is Fault.TOO_SHORT else fault
    )
    return replace(result, attempt=attempt, is_checked=True)


def _instead(result: SpanResult, checker: SpanDecoder) -> SpanResult:
    """The checker's words where the writer has none. What may be noise needs surer ones."""
    heard = checker.hear(result.span, result.language)
    least = UNSURE if may_be_noise(result.span) else LEAST_CONFIDENCE
    is_sure = heard.words and fmean(word.certainty for word in heard.words) >= least
    if heard.fault or not is_sure or may_be_filler(heard.text):
        return replace(result, is_checked=not heard.words and may_be_noise(result.span))
    first, *rest = (word._replace(spelling=()) for word in heard.words)
    words = (capitalised(first), *rest)
    attempt = Attempt(words=words, confidence=heard.confidence)
    return replace(result, attempt=attempt, model=checker.config.info.name, is_checked=True)


def _without_title(ours: Words, theirs: Words) -> Words:
    """A sentence that breaks off can look as if it ended in a name, as in "of the Middle"."""
    if not (ours[1:] and theirs) or ends_sentence(ours[-2].text):
        return ours
    last = ours[-1]
    is_title = last.text[-1].isalpha() and last.text.istitle() and last.certainty < SURE_CAPITAL
    if is_title and theirs[-1].text == last.text.lower():
        return *ours[:-1], last._replace(text=last.text.lower(), spelling=())
    return ours


def _doubts(words: Words, span: Span) -> list[Interval]:
    unsure = [(w.start, w.end) for w in words if w.certainty < UNSURE and not may_be_filler(w.text)]
    return unsure + [(gap.speech_start, gap.end) for gap in gaps(words, span, SHORTEST_GAP)]


def _with_context(doubts: list[Interval], words: Words, span: Span) -> Span:
    """Cut between words, and joined: a call costs as much as three seconds of sound."""
    wanted = np.zeros(len(span.voiced), bool)
    for start, end in doubts:
        start, end = start - CONTEXT, end + CONTEXT
        start = min([start, *(word.start for word in words if word.start < start < word.end)])
        end = max([end, *(word.end for word in words if word.start < end < word.end)])
        wanted[span.frame_at(start) : span.frame_at(end) + 1] = True
    return join([piece for stretch in runs(wanted) for piece in span.part(*stretch).pieces])
