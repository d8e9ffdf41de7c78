"""Replaces whole words and phrases. What is put in is not looked at again."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from asr_runtime.pipeline.cleaning.fillers import capitalised
from asr_runtime.text.matching import PhraseTable
from asr_runtime.text.scripts import CLAUSE_MARKS, SENTENCE_MARKS, ends_sentence, is_spoken
from asr_runtime.transcript import Word
from asr_runtime.transcript.words import shared_out, split_words

MARKS = "".join(SENTENCE_MARKS + CLAUSE_MARKS)


def with_replacements(spoken: Sequence[Word], table: PhraseTable) -> list[Word]:
    words, text = list(spoken), "".join(word.text for word in spoken)
    starts = [*accumulate((len(word.text) for word in words), initial=0)]
    # From the end, so that the places of the earlier ones stay true.
    for start, end, new in reversed([*table.matches(text)]):
        first, last = bisect_right(starts, start) - 1, bisect_left(starts, end) - 1
        old = words[first : last + 1]
        head, tail = old[0].text[: start - starts[first]], old[-1].text[end - starts[last] :]
        opens = text[start].isupper() and (not first or ends_sentence(spoken[first - 1].text))
        if not new.strip(MARKS + "\n ") and not is_spoken(head + tail):
            left = head.lstrip(" ") + (new + tail.lstrip(MARKS) if new else tail)
            around = slice(max(first - 1, 0), last + 2)
            before, after = words[around.start : first], words[last + 1 : around.stop]
            words[around] = _closed_up(before, old, after, left, opens=opens and not new)
            continue
        written = _in_place_of(old, head + new + tail)
        if opens and new.split(" ")[0].isalpha() and new.lower() != text[start:end].lower():
            written[0] = capitalised(written[0])
        words[first : last + 1] = written
    return words


def _in_place_of(old: Sequence[Word], text: str) -> list[Word]:
    """As many new words as old ones keep each one's times. Others share the whole."""
    texts = split_words(text)
    texts[0] = text[: len(text) - len(text.lstrip())] + texts[0]
    texts[-1] += text[len(text.rstrip()) :]
    times = old if len(texts) == len(old) else [*shared_out(texts, old[0].start, old[-1].end)]
    probability = min(word.probability for word in old)
    return [
        Word(start=round(at.start, 3), end=round(at.end, 3), text=own, probability=probability)
        for own, at in zip(texts, times, strict=True)
    ]


def _closed_up(
    before: list[Word], old: list[Word], after: list[Word], left: str, *, opens: bool
) -> list[Word]:
    """The words on each side of the old ones, of which only marks and line breaks are `left`."""
    marks, newline, rest = left.partition("\n")
    marks, breaks = marks.strip(), newline + rest.rstrip(" ")
    if before and marks and not opens:
        own = before[0].text.rstrip(MARKS) if marks[0] in MARKS else before[0].text
        before, marks = [replace(before[0], text=own + marks)], ""
    if after and (opens or breaks or ends_sentence(left)):
        after = [capitalised(after[0])]
    if after and breaks:
        after, breaks = [replace(after[0], text=breaks + after[0].text.lstrip(" "))], ""
    if before and breaks:
        before, breaks = [replace(before[0], text=before[0].text + breaks)], ""
    alone = marks * (not opens) + breaks
    return before + [Word(start=old[0].start, end=old[-1].end, text=alone)] * bool(alone) + after
