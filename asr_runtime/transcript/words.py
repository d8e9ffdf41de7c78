"""Between a segment and its words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from asr_runtime.text.scripts import group_words
from asr_runtime.transcript import Segment, Word


def has_own_words(segment: Segment) -> bool:
    """False where there are none, or someone has since edited the text."""
    return "".join(word.text for word in segment.words).split() == segment.text.split()


def timed_words(segment: Segment) -> list[Word]:
    """Its own, or else those of its text, with its time shared out by their lengths."""
    if has_own_words(segment):
        return list(segment.words)
    return list(shared_out(split_words(segment.text), segment.start, segment.end))


def split_words(text: str) -> list[str]:
    """Each with the space before it."""
    text = text.strip()
    return [text[group.start : group.stop] for group in group_words(list(text)) if group]


def shared_out(texts: list[str], start: float, end: float) -> Iterator[Word]:
    each = (end - start) / max(sum(map(len, texts)), 1)
    for text in texts:
        yield Word(text=text, start=start, end=start + each * len(text))
        start += each * len(text)


def with_words(segment: Segment, words: Sequence[Word]) -> Segment:
    """With their text and their times."""
    own = (replace(words[0], text=words[0].text.lstrip()), *words[1:])
    text = "".join(word.text for word in own)
    return replace(segment, start=own[0].start, end=own[-1].end, text=text, words=own)
