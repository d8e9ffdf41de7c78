"""Puts the words of a second hearing among those of the first, with capitals, marks and times."""

import re
from itertools import pairwise

from asr_runtime.pipeline.decoding.disputes import Dispute
from asr_runtime.text.scripts import ends_sentence, separator
from asr_runtime.text.words import (
    TimedWord,
    Words,
    capitalised,
    texts_of,
    with_case_of,
    with_marks_of,
    without_marks,
    without_sentence_end,
)


def splice(ours: Words, theirs: Words, dispute: Dispute) -> Words:
    """Their words in place of ours. Our marks and capitals stay, unless words are added."""
    before, own, after = ours[: dispute.own.start], ours[dispute.own], ours[dispute.own.stop :]
    if not (new := [word._replace(spelling=()) for word in theirs[dispute.other]]):
        return _without(before, own, after)
    lead, follower = theirs[: dispute.other.start][-1:], theirs[dispute.other.stop :][:1]
    space = separator(before[-1].text, new[0].text.lstrip()) if before else " "
    new[0] = new[0]._replace(text=space + new[0].text.lstrip())
    new[1:] = (capitalised(b) if ends_sentence(a.text) else b for a, b in pairwise(new))
    if own:
        new[-1] = with_marks_of(own[-1], new[-1])
    elif before and lead:
        before = (*before[:-1], with_marks_of(lead[0], before[-1]))
    if not before or ends_sentence(before[-1].text):
        new[0] = with_case_of(ours[0], new[0]) if after and not before else capitalised(new[0])
    elif not lead or ends_sentence(lead[0].text):
        new[0] = _in_mid_sentence(new[0], own[:1])
    if after and not own:
        new[-1], opener = met(new[-1], after[0], follower[0] if follower else after[0])
        after = (opener, *after[1:])
    return _in_time(before, new, after)


def met(last: TimedWord, first: TimedWord, heard: TimedWord) -> tuple[TimedWord, TimedWord]:
    """Two words that come together. The second takes the capital with which it was heard there."""
    first = with_case_of(heard, first)
    return without_sentence_end(last) if first.text.lstrip()[0].islower() else last, first


def with_last_case(ours: Words, theirs: Words) -> Words:
    """Where speech stops in mid-sentence, a model may guess that a name has begun."""
    if ours[1:] and theirs and without_marks(ours[-1]).text.lower() == theirs[-1].text:
        is_inside = not (ends_sentence(ours[-2].text) or ends_sentence(ours[-1].text))
        return (*ours[:-1], with_case_of(theirs[-1], ours[-1])) if is_inside else ours
    return ours


def disputed(words: Words, place: slice, rival: Words) -> Words:
    """The phrase's first word has its whole alternative. An empty phrase marks a neighbour.

    The alternative has its own marks, except those that the phrase's last word has for it.
    """
    if words[place] or not words:
        texts = texts_of((*rival[:-1], *map(without_marks, rival[-1:])))
    else:
        at = max(place.start - 1, 0)
        word, texts = words[at], texts_of(rival)
        known = without_marks(word).text if word.alternative is None else f" {word.alternative}"
        texts, place = [known, *texts] if place.start else [*texts, known], slice(at, at + 1)
    alternatives = iter(["".join(texts).strip()])
    marked = (w._replace(doubtful=True, alternative=next(alternatives, "")) for w in words[place])
    return (*words[: place.start], *marked, *words[place.stop :])


def _without(before: Words, own: Words, after: Words) -> Words:
    """A neighbour inherits their capital or their full stop."""
    if before and not ends_sentence(before[-1].text):
        is_ending = not after or ends_sentence(own[-1].text)
        return (
            *before[:-1],
            with_marks_of(own[-1] if is_ending else before[-1], before[-1]),
            *after,
        )
    opens = next(filter(str.isalnum, own[0].text)).isupper()
    return (*before, *(capitalised(word) if opens else word for word in after[:1]), *after[1:])


def _in_mid_sentence(word: TimedWord, replaced: Words) -> TimedWord:
    """It began their sentence, so its capital says nothing."""
    if re.match(r"\s*I\b", word.text):
        return word
    is_name = replaced and not re.match(r"\s*I\b", replaced[0].text)
    return with_case_of(replaced[0] if is_name else word._replace(text="a"), word)


def _in_time(before: Words, new: list[TimedWord], after: Words) -> Words:
    """The neighbours give way as far as their middles. A stretched one keeps only its own end."""
    earliest = before[-1].start + _length(before[-1], new) if before else 0.0
    latest = after[0].end - _length(after[0], new) if after else max(new[-1].end, earliest)
    edges = [
        round(min(max(time, earliest), max(latest, earliest)), 3)
        for word in new
        for time in (word.start, word.end)
    ]
    return (
        *before[:-1],
        *(word._replace(end=min(word.end, edges[0])) for word in before[-1:]),
        *(w._replace(start=a, end=b) for w, a, b in zip(new, edges[::2], edges[1::2], strict=True)),
        *(word._replace(start=max(word.start, edges[-1])) for word in after[:1]),
        *after[1:],
    )


def _length(word: TimedWord, new: list[TimedWord]) -> float:
    """What a neighbour keeps at least."""
    return min(word.end - word.start, *(each.end - each.start for each in new)) / 2
