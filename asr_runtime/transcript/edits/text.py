"""Edits to the text at the top of a transcript, to that of a segment, or to a word."""

from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile

from asr_runtime.text.scripts import UNSPACED, ends_sentence, joined
from asr_runtime.transcript import Segment, Word
from asr_runtime.transcript.edits.fingerprints import (
    SegmentPrint,
    TranscriptPrint,
    segment_print,
    segments_checksum,
    text_checksum,
)
from asr_runtime.transcript.edits.rewriting import divided_like, with_corrections_trusted, with_text

TOP, WORDS = "the top-level text has", "its words have"


def with_edited_text(
    segments: Sequence[Segment],
    prints: Sequence[SegmentPrint | None],
    top: object,
    whole: TranscriptPrint | None,
    report: Callable[[str], None],
) -> list[Segment]:
    texts = [segment.text for segment in segments]
    parts: Sequence[str | None] = [None] * len(texts)  # Each segment's share of the top-level text.
    if isinstance(top, str) and not (whole and whole.text == text_checksum(top)):
        if top.split() == (own_text := joined(texts)).split():
            parts = texts
        elif top.strip() and segments:
            parts = divided_like(texts, top)
        else:
            report(f"{TOP} {top!r:.60} where the segments have {own_text!r:.60}; theirs is used")
    # Where segments were added, removed or rewritten, words next to them may be their old ones.
    is_in_order = whole is not None and whole.segments == segments_checksum(prints)
    clear = [True, *map(_has_clear_edges, texts, prints, parts), True]
    return [
        _reconciled(
            segment,
            own,
            part,
            (is_in_order and clear[at] and clear[at + 2]) or _has_same_edges(segment.text, part),
            report,
        )
        for at, (segment, own, part) in enumerate(zip(segments, prints, parts, strict=True))
    ]


def _has_clear_edges(text: str, written: SegmentPrint | None, part: str | None) -> bool:
    """Whether none of a segment's old words can have been taken for its neighbours'."""
    return written is not None and written.text in map(text_checksum, (text, part or ""))


def _has_same_edges(text: str, part: str | None) -> bool:
    ours, theirs = text.split(), (part or "").split()
    is_as_long = sum(map(ends_sentence, ours)) == sum(map(ends_sentence, theirs))
    return is_as_long and (ours[:1], ours[-1:]) == (theirs[:1], theirs[-1:])


def _reconciled(
    segment: Segment,
    written: SegmentPrint | None,
    part: str | None,
    is_part_sure: bool,
    report: Callable[[str], None],
) -> Segment:
    now, spelt = segment_print(segment), _spelt(segment.words)
    others: dict[str, str] = {}  # The copies that differ from its text, and may have been edited.
    if part is not None and text_checksum(part) not in (now.text, written and written.text):
        others[TOP] = part
    is_like_text = now.text in (now.word_text, text_checksum(spelt))
    if segment.words and not is_like_text and now.word_text != (written and written.word_text):
        others[WORDS] = spelt
    agree = len({text_checksum(text) for text in others.values()}) == 1
    if written and written.text == now.text:
        if not others:
            return segment
        if agree and WORDS in others:
            return with_text(with_corrections_trusted(segment), spelt)
        if agree and is_part_sure:
            return with_text(segment, others[TOP])
    elif agree and len(others) == 2:  # The other two bear each other out, so this one was edited.
        others = {}
    for copy, text in others.items():
        ours, theirs = _differences(segment.text, text)
        report(
            f"the segment at {segment.start:g} s has {ours!r:.60} where {copy} {theirs!r:.60}; "
            "the segment's text is used, so make any correction there"
        )
    return segment if now.word_text == now.text else with_text(segment, segment.text)


def _spelt(words: Sequence[Word]) -> str:
    """Someone who types a word anew easily leaves out the space before it."""
    texts = [word.text for word in words if word.text]
    touching = (before[-1] + after[0] for before, after in pairwise(texts))
    gaps = (" " * (pair.split() == [pair] and not UNSPACED.search(pair)) for pair in touching)
    return "".join(map("".join, zip(["", *gaps], texts, strict=False))).strip()


def _differences(ours: str, theirs: str) -> tuple[str, str]:
    """Without the words that both begin with, but for the last of those."""
    words = [ours.split(), theirs.split()]
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(*words, strict=False))
    first = max(len([*shared]) - 1, 0)
    return " ".join(words[0][first:]), " ".join(words[1][first:])
