"""Between a segment and its words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from asr_runtime.text.scripts import group_words
from asr_runtime.transcript import Segment, Word

MARK = re.compile(r"\s*\S")  # A character, with the space before it.


def has_own_words(segment: Segment) -> bool:
    """False where there are none, or someone has since edited the text."""
    return "".join(word.text for word in segment.words).split() == segment.text.split()


def spaced_words(segment: Segment) -> list[Word]:
    """Its words, with the white space of its text, so that they join into exactly that.

    A line break may be in the text alone, or on either side of a word.
    """
    text, words = segment.text, segment.words
    if not has_own_words(segment):  # Its time is shared out by their lengths.
        words = tuple(shared_out(split_words(text), segment.start, segment.end))
    marks, spaced = iter(MARK.findall(text.rstrip())), []
    for word in words:
        if count := sum(map(len, word.text.split())):
            spaced.append(replace(word, text="".join(islice(marks, count))))
    last = spaced.pop() if spaced else Word(start=segment.start, end=segment.end, text="")
    return [*spaced, replace(last, text=last.text + text[len(text.rstrip()) :])]


def split_words(text: str) -> list[str]:
    """Each with the space before it."""
    marks = MARK.findall(text.strip())
    return ["".join(marks[group.start : group.stop]) for group in group_words(marks) if group]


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
