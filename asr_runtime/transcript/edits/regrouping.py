"""Edits that move words between segments, as when two are joined or one is split."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise

from asr_runtime.text.scripts import joined, separator
from asr_runtime.transcript import Segment, Word
from asr_runtime.transcript.edits.fingerprints import SegmentPrint, text_checksum
from asr_runtime.transcript.edits.rewriting import with_text
from asr_runtime.transcript.words import has_own_words

Stored = tuple[Segment, SegmentPrint | None]


def with_moved_words(stored: Sequence[Stored]) -> list[Stored]:
    """A segment that has gained or lost some comes back consistent, and with no fingerprint."""
    regrouped: list[Stored] = []
    for are_edited, group in groupby(stored, _is_edited):
        run = [*group]
        moved = [*_regrouped(run)] if are_edited and len(run) > 1 else []
        regrouped += moved or run
    return regrouped


def _is_edited(stored: Stored) -> bool:
    segment, written = stored
    return not written or written.text != text_checksum(segment.text)


def _regrouped(run: Sequence[Stored]) -> Iterator[Stored]:
    """Nothing, unless a word belongs with another segment than the one that lists it."""
    segments = [segment for segment, _ in run]
    if all(each.words and has_own_words(each) for each in segments):
        return
    owners: dict[tuple[float, float], set[int]] = {}
    pool: list[Word] = []
    for index, segment in enumerate(segments):
        for at, word in enumerate(segment.words):
            # Someone who splits a segment is likely to copy it, with all of its words.
            if not owners.setdefault((word.start, word.end), set()) - {index}:
                space = separator(pool[-1].text, word.text) if pool and not at else ""
                pool.append(replace(word, text=space + word.text))
            owners[word.start, word.end].add(index)
    if not pool:
        return
    whole = Segment(start=pool[0].start, end=pool[-1].end, text="", words=tuple(pool))
    words = with_text(whole, joined(each.text.strip() for each in segments)).words
    lengths = [*accumulate((len("".join(word.text.split())) for word in words), initial=0)]
    edges = [*accumulate((len("".join(each.text.split())) for each in segments), initial=0)]
    if not {*edges} <= {*lengths}:
        return
    parts = [words[lengths.index(first) : lengths.index(last)] for first, last in pairwise(edges)]
    listed = (
        owners.get((w.start, w.end), {at}) == {at} for at, own in enumerate(parts) for w in own
    )
    if all(listed):
        return
    for stored, own in zip(run, parts, strict=True):
        if own:
            yield _with_words(stored, own), None


def _with_words(stored: Stored, words: Sequence[Word]) -> Segment:
    """A time that was typed stays, where it leaves the word at that edge some of its own."""
    segment, written = stored
    own = [first := replace(words[0], text=words[0].text.lstrip()), *words[1:]]
    if (not written or segment.start != written.start) and segment.start < first.end:
        own[0] = replace(first, start=segment.start)
    if (not written or segment.end != written.end) and segment.end > own[-1].start:
        own[-1] = replace(own[-1], end=segment.end)
    return replace(segment, start=own[0].start, end=own[-1].end, words=tuple(own))
