"""Says where a span's final text may be wrong: in doubtful words, and in warnings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from asr_runtime.audio.speech.phrases import phrases_of
from asr_runtime.audio.speech.spans import Span, frame_levels
from asr_runtime.models.seam import Fault
from asr_runtime.pipeline.decoding import doubts, no_speech
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.identify import language_shown
from asr_runtime.pipeline.decoding.plan import Plan
from asr_runtime.pipeline.decoding.result import SpanResult, warning
from asr_runtime.pipeline.decoding.witnesses import is_lost
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.languages import NAMES

NOTABLE_GAP = 1.5  # Seconds of speech without words that get a warning. Less is usually an "um".
CUT_LEVEL = 0.02  # Of the loudest frame. Two frames after a word's last strong one, more is left.
NO_WORDS = "no words were found in what may be speech"
UNWRITTEN = "the speech seems to be in a language that no model at hand can write"


def with_notes(result: SpanResult, writer: DecodeConfig, plan: Plan) -> SpanResult:
    words = (
        word._replace(doubtful=True)
        if word.certainty < writer.info.doubt_below and not may_be_filler(word.text)
        else word
        for word in result.words
    )
    result = result.with_words(tuple(words))
    result = result.with_fault(_fault(result, writer, plan))
    result = replace(result, notes=(*_notes(result, writer, plan),))
    if not (plan.routes and writer is plan.lead and plan.may_meet_others):
        return result
    lost = [p.span for p in (result.between(*e) for e in phrases_of(result.span)) if is_lost(p)]
    if not lost or plan.identifier():
        return result
    notes = (*result.notes, *(warning(s.speech_start, s.speech_end, UNWRITTEN) for s in lost))
    return replace(result, notes=notes, unwritten_seconds=sum(s.speech_seconds for s in lost))


def _fault(result: SpanResult, writer: DecodeConfig, plan: Plan) -> Fault | None:
    info, fault = writer.info, result.attempt.fault
    if len(info.languages) > 1 and not info.detects_language:  # It cannot be told a language.
        if (
            not writer.given_language
            and is_lost(result)
            and not (plan.is_auto and plan.identifier())
        ):
            return Fault.UNSURE if plan.is_auto else Fault.FOREIGN
        shown = plan.given_language and language_shown(result.attempt.text, info.languages)
        if shown and shown != plan.given_language and not fault:
            return Fault.WRONG_LANGUAGE
    return fault


def _notes(result: SpanResult, writer: DecodeConfig, plan: Plan) -> Iterator[str]:
    span, words, is_checked = result.span, result.words, result.is_checked
    if not words:
        is_likely = no_speech.is_mostly_clear(span) if is_checked else not no_speech.is_steady(span)
        if writer.options.vad and (is_likely or (span.clear.any() and not is_checked)):
            yield warning(span.speech_start, span.end, NO_WORDS)
        return
    if plan.options.verify and not is_checked:
        shown = result.language or language_shown(result.attempt.text, writer.info.languages)
        yield f"no second model was there to verify {NAMES.get(shown or '', 'this language')}"
    # Those that were spliced in have no spelling.
    own = result.with_words(tuple(w for w in words if w.spelling))
    if not writer.info.detects_language and (strays := doubts.stray_words(own))[1:]:
        yield warning(strays[0][0], strays[-1][1], "some words may have been put into English")
    if result.attempt.fault or not writer.options.vad:
        return
    for start, end in doubts.skips(result, 2 * NOTABLE_GAP):  # A word may be stretched over one.
        if not (writer.follows_speech and doubts.gaps(words, span.during(start, end), NOTABLE_GAP)):
            yield warning(start, end, "the text may be missing words")
    if not writer.follows_speech:
        return
    # A model that overlooks words also writes "um", so less than a word is notable.
    is_alone = writer.info.overlooks_words and not is_checked
    for gap in doubts.gaps(words, span, 1.3 * doubts.SHORTEST_GAP if is_alone else NOTABLE_GAP):
        if no_speech.is_mostly_clear(gap):
            yield warning(gap.speech_start, gap.end, NO_WORDS)
    if (last := words[-1]).doubtful and not is_checked and _breaks_off(span):
        yield warning(last.start, last.end, "the speech breaks off, and its last word is a guess")
    elif is_alone and not plan.checks(writer.info.name) and _is_unsure_reply(result):
        yield warning(words[0].start, last.end, "a word of this brief speech is a guess")


def _is_unsure_reply(result: SpanResult) -> bool:
    """About one in three of them is wrong."""
    return not no_speech.is_sentence(result.span) and any(w.doubtful for w in result.words)


def _breaks_off(span: Span) -> bool:
    """Whether its speech stops at once from full strength, where a finished word would fade."""
    levels = frame_levels(span.samples)
    strong = np.flatnonzero(levels > levels.max() / no_speech.LEAST_SWING)
    after = levels[strong[-1] + 2 :][:1] if len(strong) else levels
    return bool((after < levels.max() * CUT_LEVEL).all())
