"""Says where a span's final text may be wrong: in doubtful words, and in warnings."""

from collections.abc import Iterator
from dataclasses import replace

from asr_runtime.audio.speech.phrases import phrases_of
from asr_runtime.pipeline.decoding import no_speech
from asr_runtime.pipeline.decoding.config import DecodeConfig
from asr_runtime.pipeline.decoding.guards import gaps
from asr_runtime.pipeline.decoding.language import NATIVE_CONFIDENCE, SHORTEST_SENTENCE
from asr_runtime.pipeline.decoding.result import SpanResult, warning
from asr_runtime.text.fillers import may_be_filler
from asr_runtime.text.words import TimedWord

# Seconds of speech without words that get a warning. Most models leave out "um" on purpose, but
# one that overlooks words writes those.
NOTABLE_GAP, NOTABLE_IF_VERBATIM = 1.5, 0.4
IF_VERIFIED = 0.7  # Of the certainty that a word needs, once a second model has heard it alike.
NO_WORDS = "no words were found in what may be speech"
UNWRITTEN = "the speech seems to be in a language that no model at hand can write"
LONE_GUESS = "a word of this brief speech is a guess"


def with_doubts(part: SpanResult, config: DecodeConfig) -> SpanResult:
    is_verified = config.options.verify and part.is_checked
    least = config.info.doubt_below * (IF_VERIFIED if is_verified else 1)
    words = tuple(_marked(word, least) for word in part.attempt.words)
    part = part.with_words(words)
    return replace(part, notes=(*part.notes, *_notes(part, config)))


def with_lone_guess_noted(part: SpanResult) -> SpanResult:
    """Where no second model is asked. About one such reply in three is wrong."""
    words = part.attempt.words
    is_guess = any(word.doubtful for word in words) and not (part.notes or part.attempt.fault)
    if not is_guess or part.span.speech_seconds >= SHORTEST_SENTENCE:
        return part
    return replace(part, notes=(warning(words[0].start, words[-1].end, LONE_GUESS),))


def may_be_foreign(part: SpanResult, config: DecodeConfig) -> bool:
    """A model of several languages that names none writes fluent nonsense for any other."""
    info = config.info
    is_blind = len(info.languages) > 1 and not (info.detects_language or config.given_language)
    is_sentence = part.span.speech_seconds >= SHORTEST_SENTENCE and no_speech.is_mostly_clear(
        part.span
    )
    return is_blind and is_sentence and part.word_confidence < NATIVE_CONFIDENCE


def with_unwritten_noted(result: SpanResult, config: DecodeConfig) -> SpanResult:
    """Where the writer is lost, and there is no model to ask which language that is."""
    phrases = (result.between(*phrase) for phrase in phrases_of(result.span))
    lost = [phrase.span for phrase in phrases if may_be_foreign(phrase, config)]
    notes = [warning(span.speech_start, span.speech_end, UNWRITTEN) for span in lost]
    seconds = sum(span.speech_seconds for span in lost)
    return replace(result, notes=(*result.notes, *notes), unwritten_seconds=seconds)


def _marked(word: TimedWord, least: float) -> TimedWord:
    is_unsure = word.certainty < least and not may_be_filler(word.text)
    return word._replace(doubtful=word.doubtful or is_unsure)


def _notes(part: SpanResult, config: DecodeConfig) -> Iterator[str]:
    span, words = part.span, part.attempt.words
    if not words:
        is_heard = config.options.vad and not (part.is_checked or no_speech.cannot_be_speech(span))
        if is_heard and (span.clear.any() or not no_speech.is_steady(span)):
            yield warning(span.speech_start, span.end, NO_WORDS)
    elif config.follows_speech and not part.attempt.fault:
        is_strict = config.info.overlooks_words and not part.is_checked
        shortest = NOTABLE_IF_VERBATIM if is_strict else NOTABLE_GAP
        yield from (
            warning(gap.speech_start, gap.end, NO_WORDS) for gap in gaps(words, span, shortest)
        )
        if (last := words[-1]).doubtful and not part.is_checked and no_speech.breaks_off(span):
            yield warning(
                last.start, last.end, "the speech breaks off, and its last word is a guess"
            )
