"""Times the words between two that were heard as they are written."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from asr_runtime.pipeline.aligning.figures import has_figure, may_be_read_as
from asr_runtime.pipeline.aligning.hearing import HeardSpan, HeardWord
from asr_runtime.pipeline.assembly.segments import SEGMENT_PAUSE
from asr_runtime.text.scripts import folded, joined, spoken_length
from asr_runtime.transcript import Word

# Text and speech may be the same words if neither takes longer than this many times the other,
# plus these seconds.
MOST_RATIO, LEEWAY = 2.5, 0.3
ALIKE = 0.75  # The share of letters from which a word counts as heard.


class Placed(NamedTuple):
    word: Word
    span: HeardSpan | None = None
    is_heard: bool = False  # Whether it lies on speech, though perhaps on other words.

    def changed(self, **fields: Any) -> Placed:
        return self._replace(word=replace(self.word, **fields))


@dataclass(frozen=True)
class Gap:
    texts: Sequence[str]
    heard: Sequence[HeardWord]
    start: float
    end: float
    # How many of the texts end the sentence before the gap, and how many begin the one after it.
    head: int
    tail: int
    pace: float  # Seconds for a letter.
    language: str | None

    def fill(self) -> tuple[list[Placed], Sequence[HeardWord]]:
        """Its words, and the speech that they leave over."""
        texts, heard = self.texts, self.heard
        head, tail = texts[: self.head], texts[max(len(texts) - self.tail, self.head) :]
        rest = texts[len(head) : len(texts) - len(tail)]
        have, needed = sum(word.end - word.start for word in heard), self._seconds(texts)
        is_near = max(have, needed) <= MOST_RATIO * min(have, needed) + LEEWAY
        # Whole sentences in it were not said if the speech fits the others better alone.
        are_others_enough = bool(head or tail) and have < needed - self._seconds(rest) / 2
        if heard and is_near and not (rest and are_others_enough):
            return self._on(texts, heard), ()
        # A passage was skipped or improvised, but the words next to it may only be misheard.
        first = self._count_for(head, heard, self.start)
        last = len(heard) - self._count_for(tail, heard[first:][::-1], self.end)
        ending = self._on(head, heard[:first]) or self._in_silence(head, self.start, self.start)
        opening = self._on(tail, heard[last:]) or self._in_silence(tail, self.end, self.end)
        start = ending[-1].word.end if ending else self.start
        end = opening[0].word.start if opening else self.end
        return [*ending, *self._in_silence(rest, start, end), *opening], heard[first:last]

    def _seconds(self, texts: Sequence[str]) -> float:
        return self.pace * sum(map(length_of, texts))

    def _count_for(self, texts: Sequence[str], heard: Sequence[HeardWord], edge: float) -> int:
        """How many of the heard words, going away from that edge, the texts may be."""
        wanted = self._seconds(texts)
        for count, word in enumerate(heard):
            near, far = sorted((word.start, word.end), key=lambda time: abs(time - edge))
            if abs(near - edge) >= SEGMENT_PAUSE or wanted <= abs(far - near) / 2 * bool(count):
                return count
            wanted, edge = wanted - abs(far - near), far
        return len(heard)

    def _in_silence(self, texts: Sequence[str], start: float, end: float) -> list[Placed]:
        """At their usual pace if there is room, and just before what follows."""
        start = max(start, end - self._seconds(texts)) if end > start else start
        edges = np.cumsum([0, *(max(length_of(text), 1) for text in texts)])
        times = pairwise((start + edges / max(edges[-1], 1) * max(end - start, 0)).tolist())
        return [
            Placed(Word(text=text, start=a, end=b, probability=0.0, doubtful=True))
            for text, (a, b) in zip(texts, times, strict=True)
        ]

    def _on(self, texts: Sequence[str], heard: Sequence[HeardWord]) -> list[Placed]:
        """Letter by letter, since words may be spelt or divided otherwise."""
        from rapidfuzz.distance import Indel, Levenshtein

        if not (texts and heard):
            return []
        ours = [_as_said(text) or "-" for text in texts]
        theirs = [_as_said(w.text) or "?" * round((w.end - w.start) / self.pace + 1) for w in heard]
        edges, their_edges = ([*accumulate(map(len, side), initial=0)] for side in (ours, theirs))
        written, said = "".join(ours), "".join(theirs)
        blocks = Levenshtein.opcodes(written, said).as_matching_blocks()
        knots = [(b.a + n, b.b + n) for b in blocks if b.size > 1 for n in (0, b.size)]
        inner = (knot for knot in knots if 0 < knot[0] < len(written))
        line = np.array([(0, 0), *inner, (len(written), len(said))])
        places = np.interp(edges, line[:, 0], line[:, 1])
        middles = [(first + last) / 2 for first, last in pairwise(their_edges)]
        spoken = joined(word.text.strip() for word in heard)
        may_be_figures = may_be_read_as("".join(texts), spoken, self.language)

        placed = []
        for text, own, (first, last) in zip(texts, ours, pairwise(places.tolist()), strict=True):
            parts = _parts(heard, their_edges, first, last)
            likeness = Indel.normalized_similarity(own, said[round(first) : round(last)])
            if has_figure(text):
                is_figure = may_be_figures and last > first
            else:  # It may be one of the words of a figure that was heard.
                has_room = len(own) <= MOST_RATIO * (last - first)
                is_figure = may_be_figures and has_room and any(has_figure(p.text) for p in parts)
            is_doubtful = likeness < ALIKE and not is_figure
            covered = heard[bisect_left(middles, first) : bisect_left(middles, last)]
            instead = joined(word.text.strip() for word in covered)
            word = Word(
                text=text,
                start=parts[0].start,
                end=parts[-1].end,
                probability=min(p.probability for p in parts) if is_figure else likeness,
                doubtful=is_doubtful,
                alternative=instead if is_doubtful and instead else None,
            )
            placed.append(Placed(word, parts[0].span, is_heard=True))
        return placed


def length_of(text: str) -> int:
    return spoken_length(folded(text))


def _as_said(text: str) -> str:
    """Its letters, with as many for a digit as it takes to say."""
    return "".join(letter * spoken_length(letter) for letter in folded(text))


def _parts(
    heard: Sequence[HeardWord], edges: Sequence[int], first: float, last: float
) -> list[HeardWord]:
    """What lies between those places in their letters, up to any long pause."""
    begin = min(bisect_right(edges, first) - 1, len(heard) - 1)
    runs: list[list[HeardWord]] = []
    for at in range(begin, max(bisect_left(edges, last), begin + 1)):
        word, own = heard[at], edges[at : at + 2]
        start, end = np.interp([first, last], own, (word.start, word.end)).tolist()
        if not runs or not 0 <= round(start - runs[-1][-1].end, 3) < SEGMENT_PAUSE:
            runs.append([])
        runs[-1].append(word._replace(start=start, end=end))
    return max(runs, key=lambda run: run[-1].end - run[0].start)
