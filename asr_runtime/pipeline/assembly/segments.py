"""Groups a span's words into segments: one for each sentence, or stretch between pauses."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from asr_runtime.audio.speech.spans import UTTERANCE_PAUSE
from asr_runtime.pipeline.decoding.result import SpanResult, mean_probability
from asr_runtime.pipeline.decoding.revision import LONGEST_HESITATION
from asr_runtime.text.numbers import DIGITS
from asr_runtime.text.scripts import letters, starts_sentence
from asr_runtime.text.words import TimedWord
from asr_runtime.transcript import Segment, Word

SEGMENT_PAUSE = 0.8  # Seconds. Ends a segment even in the middle of a sentence.


def segments_of(result: SpanResult, speaker: str | None = None) -> list[Segment]:
    return [_segment(each, speaker) for each in sentences(result)]


def sentences(result: SpanResult) -> Iterator[SpanResult]:
    words = result.attempt.words
    ends = [at for at, pair in enumerate(pairwise(words), 1) if _ends_segment(*pair)]
    for first, last in pairwise([0, *ends]):
        pauses = words[last].start - words[last - 1].end >= UTTERANCE_PAUSE
        attempt = replace(result.attempt, words=words[first:last], end_logprobs=())
        yield replace(result, attempt=attempt, span=replace(result.span, ends_utterance=pauses))
    if words:
        yield result.with_words(words[max(ends, default=0) :])


def _segment(sentence: SpanResult, speaker: str | None) -> Segment:
    attempt = sentence.attempt
    opener, *others = attempt.words
    words = [opener._replace(text=opener.text.lstrip()), *others]
    logprobs = [*(logprob for word in words for logprob in word.logprobs), *attempt.end_logprobs]
    return Segment(
        start=words[0].start,
        end=words[-1].end,
        text="".join(word.text for word in words),
        language=sentence.language,
        confidence=mean_probability(logprobs),
        doubtful=attempt.fault is not None,
        words=tuple(map(_public, words)),
        ends_utterance=sentence.span.ends_utterance,
        speaker=speaker or _own_channel(sentence),
        model=sentence.model,
    )


def _own_channel(sentence: SpanResult) -> str | None:
    """That of the piece in which most of its words lie."""
    return max(sentence.by_piece(), key=lambda piece: len(piece.attempt.words)).span.channel


def _ends_segment(word: TimedWord, following: TimedWord) -> bool:
    is_new_sentence = starts_sentence(following.text, word.text)
    # A number that is read out in groups stays in one piece.
    is_number = all(letters(each.text) in DIGITS for each in (word, following))
    longest = LONGEST_HESITATION if is_number else SEGMENT_PAUSE
    return is_new_sentence or following.start - word.end >= longest


def _public(word: TimedWord) -> Word:
    return Word(
        start=word.start,
        end=word.end,
        text=word.text,
        probability=mean_probability(word.logprobs),
        doubtful=word.doubtful,
        alternative=word.alternative,
    )
