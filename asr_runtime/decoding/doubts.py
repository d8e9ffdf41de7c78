"""Says where a span's final text may be wrong: in doubtful words, and in warnings."""

from collections.abc import Iterator
from dataclasses import replace

from asr_runtime.decoding import no_speech
from asr_runtime.decoding.config import DecodeConfig
from asr_runtime.decoding.guards import gaps
from asr_runtime.decoding.language import NATIVE_CONFIDENCE, SHORTEST_SENTENCE
from asr_runtime.decoding.result import SpanResult, warning
from asr_runtime.model import Fault
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.words import TimedWord

# Seconds of speech without words that get a warning. Most models leave out "um" on purpose, but
# one that overlooks words writes those.
NOTABLE_GAP, NOTABLE_IF_VERBATIM = 1.5, 0.4
NO_WORDS = "no words were found in what may be speech"


def with_doubts(part: SpanResult, config: DecodeConfig) -> SpanResult:
    words = tuple(_marked(word, config.info.doubt_below) for word in part.attempt.words)
    part = part.with_words(words)
    return part if part.is_checked else replace(part, notes=(*part.notes, *_notes(part, config)))


def with_foreign_doubt(result: SpanResult, config: DecodeConfig) -> SpanResult:
    """A model of several languages that names none writes fluent nonsense for any other."""
    if len(config.info.languages) < 2 or config.given_language:
        return result
    parts = tuple(
        replace(part, attempt=replace(part.attempt, fault=Fault.FOREIGN))
        if part.span.speech_seconds >= SHORTEST_SENTENCE
        and part.word_confidence < NATIVE_CONFIDENCE
        else part
        for part in result.parts
    )
    return replace(result, split_into=parts) if result.split_into else parts[0]


def _marked(word: TimedWord, least: float) -> TimedWord:
    is_unsure = word.certainty < least and not may_be_filler(word.text)
    return word._replace(doubtful=word.doubtful or is_unsure)


def _notes(part: SpanResult, config: DecodeConfig) -> Iterator[str]:
    span, words = part.span, part.attempt.words
    if not words:
        is_heard = config.options.vad and not no_speech.cannot_be_speech(span)
        if is_heard and (span.clear.any() or not no_speech.is_steady(span)):
            yield warning(span.speech_start, span.end, NO_WORDS)
    elif config.follows_speech and not part.attempt.fault:
        shortest = NOTABLE_IF_VERBATIM if config.info.overlooks_words else NOTABLE_GAP
        yield from (
            warning(gap.speech_start, gap.end, NO_WORDS) for gap in gaps(words, span, shortest)
        )
        if (last := words[-1]).doubtful and no_speech.breaks_off(span):
            yield warning(
                last.start, last.end, "the speech breaks off, and its last word is a guess"
            )
