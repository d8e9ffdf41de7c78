"""Lays a new version of a text over the old one, so that what is unchanged keeps its place."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from asr_runtime.text.scripts import ends_sentence, letters
from asr_runtime.transcript import Segment, Word
from asr_runtime.transcript.edits.timing import between, in_place_of, pace_of, sharing
from asr_runtime.transcript.words import split_words


def divided_like(texts: Sequence[str], whole: str) -> list[str]:
    """The whole in as many parts as there are texts, each the one that stands for that text."""
    each, new = [split_words(text) for text in texts], split_words(whole)
    old = [word for words in each for word in words]
    matches, cuts = _matches(old, new), [0]
    for edge in accumulate(map(len, each[:-1])):
        at = bisect_left(matches, (edge,))
        (old_before, before), (old_after, after) = matches[at - 1], matches[at]
        left, right = edge - old_before - 1, old_after - edge  # Unmatched words on either side.
        cut = before + 1 + round((after - before - 1) * (left / (left + right) if right else 1))
        if _ends_sentence(old, edge):
            ends = [end for end in range(before + 1, after + 1) if _ends_sentence(new, end)]
            _, cut = min((abs(end - cut), end) for end in ends or [cut])
        cuts.append(max(cut, cuts[-1]))
    parts = ["".join(new[first:last]).strip() for first, last in pairwise([*cuts, len(new)])]
    return parts[: len(texts)]


def with_text(segment: Segment, text: str) -> Segment:
    """Words that remain keep their times. New ones share the time of those that they replace."""
    if not (old := segment.words) or "".join(word.text for word in old).split() == text.split():
        return replace(segment, text=text)
    new, words = split_words(text), list[Word]()
    for (old_before, _, before), (old_after, after, stop) in pairwise(_kept(old, new)):
        gone, texts = old[old_before + 1 : old_after], new[before:after]
        start = gone[0].start if gone else words[-1].end if words else old[0].start
        end = gone[-1].end if gone else old[old_after].start if old[old_after:] else start
        # Those added at an edge take any time that it has gained.
        wider = (
            start if words else min(start, segment.start),
            end if old[old_after:] else max(end, segment.end),
        )
        if len(texts) > len(gone) and wider != (start, end):
            words += sharing(texts, *wider)
        elif gone:
            words += in_place_of(gone, texts)
        elif words and old[old_after:]:
            words += between(words[-1], texts, old[old_after], pace_of(old))
        else:
            words += sharing(texts, start, end)
        if after < len(new):
            words.append(replace(old[old_after], text="".join(new[after:stop])))
    return replace(segment, text=text, words=tuple(words))


def with_corrections_trusted(segment: Segment) -> Segment:
    """Its words were edited and its text was not. One that someone has typed is in no doubt."""
    kept = {at for at, _, _ in _kept(segment.words, split_words(segment.text))}
    words = (
        word if at in kept else replace(word, probability=1.0, doubtful=False, alternative=None)
        for at, word in enumerate(segment.words)
    )
    return replace(segment, words=tuple(words))


def _kept(old: Sequence[Word], new: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """The place of each word that remains, and its range among the new; and one beyond each end.

    A word can be several of the new ones, as a token of Japanese or a name with a space is.
    """
    parts = [split_words(word.text) for word in old]
    places = dict(_matches([part for own in parts for part in own], new))
    yield -1, 0, 0
    for at, (first, last) in enumerate(pairwise(accumulate(map(len, parts), initial=0))):
        found = [places.get(part) for part in range(first, last)]
        start = places.get(first, 0)
        if found and found == [*range(start, start + len(found))]:
            yield at, start, start + len(found)
    yield len(old), len(new), len(new)


def _ends_sentence(words: Sequence[str], end: int) -> bool:
    return end > 0 and ends_sentence(words[end - 1])


def _matches(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the words that both have, between one before the start and one past the end."""
    from rapidfuzz.distance import Levenshtein  # Unlike LCSseq, it needs little memory for hours.

    steps = Levenshtein.opcodes([*map(letters, old)], [*map(letters, new)], score_hint=0)
    found = ((b.a + at, b.b + at) for b in steps.as_matching_blocks() for at in range(b.size))
    return [(-1, -1), *found, (len(old), len(new))]
