"""Gives typed words their times. The page's text/timing.js has the same rules."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, takewhile

from asr_runtime.text.scripts import ends_sentence
from asr_runtime.transcript import Segment, Word
from asr_runtime.transcript.edits.fingerprints import SegmentPrint, text_checksum

LETTER_SECONDS = 0.075  # Ordinary speech has about 13 letters a second.


def pace_of(words: Sequence[Word]) -> float:
    """The seconds that a letter takes."""
    timed = [word for word in words if word.end > word.start]
    letters = sum(len(word.text.strip()) for word in timed)
    return (timed[-1].end - timed[0].start) / letters if letters else LETTER_SECONDS


def in_place_of(gone: Sequence[Word], texts: Sequence[str]) -> list[Word]:
    if len(gone) == len(texts):
        pairs = zip(gone, texts, strict=True)
        return [Word(start=old.start, end=old.end, text=text) for old, text in pairs]
    return sharing(texts, gone[0].start, gone[-1].end)


def between(before: Word, texts: Sequence[str], after: Word, pace: float) -> list[Word]:
    """Words that the model missed lie in the pause, against the sentence that they belong to."""
    opens_sentence = ends_sentence(before.text) and not ends_sentence("".join(texts[-1:]))
    return _in_pause(texts, before.end, after.start, pace, is_late=opens_sentence)


def sharing(texts: Sequence[str], start: float, end: float) -> list[Word]:
    """They divide the time by their lengths."""
    done = [*accumulate((len(text.strip()) for text in texts), initial=0)]
    each = max(end - start, 0) / max(done[-1], 1)
    edges = pairwise(max(round(start + each * letters, 3), start) for letters in done)
    return [Word(start=a, end=b, text=text) for text, (a, b) in zip(texts, edges, strict=True)]


def with_room_for_added_words(
    segments: Sequence[Segment], prints: Sequence[SegmentPrint | None], duration: float
) -> list[Segment]:
    """Those at a segment's edge have no time yet, so it grows into the pause beside it."""
    roomy = list(segments)
    for at, (segment, written) in enumerate(zip(segments, prints, strict=True)):
        if not (written and segment.words) or written.text == text_checksum(segment.text):
            continue
        earliest = roomy[at - 1].end if at else 0.0
        latest = segments[at + 1].start if at + 1 < len(segments) else duration or math.inf
        words, start, end = [*segment.words], segment.start, segment.end
        pace = pace_of(words)
        if start == written.start and (first := _timeless(words)):
            words[: len(first)] = _in_pause(first, min(earliest, start), start, pace, is_late=True)
            start = words[0].start
        if end == written.end and (last := _timeless(words[::-1])[::-1]):
            words[-len(last) :] = _in_pause(last, end, latest, pace, is_late=False)
            end = words[-1].end
        roomy[at] = replace(segment, start=start, end=end, words=tuple(words))
    return roomy


def _timeless(words: Sequence[Word]) -> list[str]:
    typed = takewhile(lambda word: word.start == word.end and word.probability == 1, words)
    return [word.text for word in typed]


def _in_pause(
    texts: Sequence[str], start: float, end: float, pace: float, *, is_late: bool
) -> list[Word]:
    seconds = min(max(end - start, 0), pace * sum(len(text.strip()) for text in texts))
    start = round(end - seconds, 3) if is_late else start
    return sharing(texts, start, start + seconds)
