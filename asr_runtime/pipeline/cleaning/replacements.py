"""Replaces whole words and phrases. What is put in is not looked at again."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from asr_runtime.pipeline.cleaning.capitals import capitalised, in_mid_sentence
from asr_runtime.text.matching import Match
from asr_runtime.text.scripts import CLAUSE_MARKS, SENTENCE_MARKS, ends_sentence, is_spoken
from asr_runtime.transcript import Word
from asr_runtime.transcript.words import shared_out, split_words

MARKS = "".join(SENTENCE_MARKS + CLAUSE_MARKS)
OPENING, CLOSING = "([\u201c\u00bf\u00a1", ")]\u201d"
SPACES = " \u00a0"


def is_mark(replacement: str) -> bool:
    """Or a break, or nothing. It then concerns the words on either side."""
    return not replacement.strip(MARKS + OPENING + CLOSING + SPACES + "\n")


def with_replacements(
    spoken: Sequence[Word], matches: Sequence[Match], language: str
) -> list[Word]:
    """The matches lie in the words' joined text."""
    words, text = list(spoken), "".join(word.text for word in spoken)
    starts = [*accumulate((len(word.text) for word in words), initial=0)]
    # From the end, so that the places of the earlier ones stay true.
    for start, end, new in reversed(matches):
        first, last = bisect_right(starts, start) - 1, bisect_left(starts, end) - 1
        old = words[first : last + 1]
        head, tail = old[0].text[: start - starts[first]], old[-1].text[end - starts[last] :]
        opens = text[start].isupper() and (not first or ends_sentence(spoken[first - 1].text))
        if is_mark(new) and not is_spoken(head + tail):
            keeps_marks = not new or new in CLOSING
            left = head.lstrip(" ") + new + (tail if keeps_marks else tail.lstrip(MARKS))
            around = slice(max(first - 1, 0), last + 2)
            before, after = words[around.start : first], words[last + 1 : around.stop]
            if new and new in OPENING and after:
                words[around] = [*before, _opened(after[0], new, opens=opens, language=language)]
            else:
                words[around] = _closed_up(
                    before, old, after, left, opens=opens and not new, language=language
                )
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


def _opened(word: Word, mark: str, *, opens: bool, language: str) -> Word:
    if opens:
        word = capitalised(word)
    elif mark != "\u201c":
        word = in_mid_sentence(word, language)
    return replace(word, text=f" {mark}{word.text.lstrip(' ')}")


def _closed_up(
    before: list[Word], old: list[Word], after: list[Word], left: str, *, opens: bool, language: str
) -> list[Word]:
    """The words on each side of the old ones, of which only marks and line breaks are `left`."""
    marks, newline, rest = left.partition("\n")
    marks, breaks = marks.strip(" "), newline + rest.rstrip(" ")
    if before and marks and not opens:
        before, marks = [replace(before[0], text=with_mark(before[0].text, marks))], ""
    if after and (opens or breaks or ends_sentence(left)):
        after = [capitalised(after[0])]
    elif after and left.endswith(CLAUSE_MARKS):
        after = [in_mid_sentence(after[0], language)]
    if after and breaks:
        after, breaks = [replace(after[0], text=breaks + after[0].text.lstrip(" "))], ""
    if before and breaks:
        before, breaks = [replace(before[0], text=before[0].text + breaks)], ""
    alone = marks * (not opens) + breaks
    return before + [Word(start=old[0].start, end=old[-1].end, text=alone)] * bool(alone) + after


def with_mark(text: str, marks: str) -> str:
    """In place of the model's own, which it writes wherever the speaker pauses."""
    first = marks.lstrip(SPACES)[:1]
    if first in CLOSING:
        return text.rstrip(",") + marks
    is_abbreviation = text.endswith(".") and not ends_sentence(text) and first != "."
    return (
        text if is_abbreviation or first not in MARKS else text.rstrip(MARKS).rstrip(SPACES)
    ) + marks
