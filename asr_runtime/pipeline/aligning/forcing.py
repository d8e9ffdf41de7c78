"""Asks a model that aligns text about the words that it would have written otherwise."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from asr_runtime.pipeline.aligning.gaps import Placed
from asr_runtime.text.words import TimedWord

# The model times a word from the first certainty on, and vouches for it from the second.
TIMED, SAID = 0.0005, 0.01
MOST_WORDS = 60
MARGIN = 0.3  # Seconds.


def forced(placed: Sequence[Placed], unsure: range) -> list[Placed]:
    """The others are their neighbours, which hold them in place."""
    result = list(placed)
    spans = (each.span or placed[0].span or placed[-1].span for each in placed)
    for span, group in groupby(enumerate(spans), itemgetter(1)):
        places = [at for at, _ in group]
        if not span or len(places) > MOST_WORDS:
            continue
        words = [placed[at].word for at in places]
        texts = [word.text for word in words]
        aligned = span.align(texts, words[0].start - MARGIN, words[-1].end + MARGIN)
        found = {at: w for at, w in zip(places, aligned, strict=False) if w.certainty >= TIMED}
        if all(at in found for at in places if at not in unsure):
            for at in filter(found.__contains__, unsure):
                result[at] = _as_aligned(placed[at], found[at])
                _make_room(result, at)
    return result


def _as_aligned(placed: Placed, own: TimedWord) -> Placed:
    word = replace(placed.word, start=own.start, end=own.end)
    if own.certainty >= SAID:
        word = replace(word, probability=own.certainty, doubtful=False, alternative=None)
    return placed._replace(word=word, is_heard=True)


def _make_room(placed: list[Placed], fixed: int) -> None:
    start, end = placed[fixed].word.start, placed[fixed].word.end
    for at, each in enumerate(placed):
        word = each.word
        if at < fixed and word.end > start:
            placed[at] = each.changed(start=min(word.start, start), end=start)
        elif at > fixed and word.start < end:
            placed[at] = each.changed(start=end, end=max(word.end, end))
