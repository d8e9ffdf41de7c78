"""Edits to the times of a segment, or of its first and last words."""

from collections.abc import Callable
from dataclasses import replace

from asr_runtime.transcript import Segment
from asr_runtime.transcript.edits.fingerprints import SegmentPrint, segment_print, text_checksum
from asr_runtime.transcript.edits.rewriting import with_text

SAME_SECONDS = 0.0005


def with_edited_times(
    segment: Segment, written: SegmentPrint | None, report: Callable[[str], None]
) -> Segment:
    if not (words := segment.words):
        return segment
    start, end = words[0].start, words[-1].end
    if max(abs(start - segment.start), abs(end - segment.end)) < SAME_SECONDS:
        return segment
    are_words_edited = not written or segment_print(segment).word_times != written.word_times
    if written and (written.start, written.end) == (segment.start, segment.end) and start <= end:
        return replace(segment, start=start, end=end) if are_words_edited else segment
    if are_words_edited:
        report(
            f"a segment lasts from {segment.start:g} to {segment.end:g} s, and its words from "
            f"{start:g} to {end:g} s; the segment's times are used"
        )
    if not _is_shifted(segment) and written and text_checksum(segment.text) != written.text:
        # Its times may have changed only because words were added or taken away.
        segment = segment if are_words_edited else with_text(segment, segment.text)
    return _fitted(segment) if segment.words else segment


def _is_shifted(segment: Segment) -> bool:
    start, end = segment.words[0].start, segment.words[-1].end
    return abs((segment.start - start) - (segment.end - end)) < SAME_SECONDS


def _fitted(segment: Segment) -> Segment:
    """With its words moved to lie between its own start and end."""
    words = list(segment.words)
    start, end = words[0].start, words[-1].end
    if _is_shifted(segment) or segment.start >= words[0].end or segment.end <= words[-1].start:
        scale = (segment.end - segment.start) / max(end - start, SAME_SECONDS)

        def moved(time: float) -> float:
            return round(segment.start + max(min(time, end) - start, 0) * scale, 3)

        words = [replace(word, start=moved(word.start), end=moved(word.end)) for word in words]
    words[0] = replace(words[0], start=segment.start)
    words[-1] = replace(words[-1], end=segment.end)
    return replace(segment, words=tuple(words))
