"""Finds the words that a text shares with what was heard, though either may lack whole passages.

Runs of shared words cut the two into short pieces, so time and memory grow with their length.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from asr_runtime.support.tensors import Ints
from asr_runtime.text.scripts import width

RUN, PASSAGE = 6, 8  # Words.
MOST_REPEATS = 32  # Of a run, that are tried for each time that it is heard.
FEWEST_TOUCHING = 3  # Pairs of neighbours, among shared words that are no accident.
SHORTEST_PIECE, LONGEST_PIECE = 20, 1000  # Words. Of a longer one, only the ends are matched.
# A shared word earns 2, and 2 for each of its letters up to this many.
MOST_LETTERS = 8
# A wrong word costs 4, less this much times its likeness to the right one where that is over half.
WRONG, LIKENESS = 4, 10
# Passing over one word, and over any number. Since a passage costs no more than a few words,
# nothing is gained by matching its "the" or "and".
LONE_GAP, GAP = 6, 12


class Side(NamedTuple):
    keys: Sequence[str]  # Each word's letters.
    breaks: Sequence[int]  # What a gap saves at each edge of a word: 2 where a sentence ends, or 0.

    def part(self, places: Sequence[int], end: int) -> "Side":
        return Side([self.keys[at] for at in places], [self.breaks[at] for at in (*places, end)])


_Chain: TypeAlias = "tuple[int, int, _Chain] | None"


def match(ours: Side, theirs: Side) -> list[tuple[int, int]]:
    """The places of the words that both have, in order."""
    found = []
    cuts = [(0, 0), *_cuts(ours.keys, theirs.keys), (len(ours.keys), len(theirs.keys))]
    for (our_start, their_start), (our_end, their_end) in pairwise(cuts):
        rows, columns = _ends(range(our_start, our_end)), _ends(range(their_start, their_end))
        pairs = _best_pairs(ours.part(rows, our_end), theirs.part(columns, their_end))
        found += [(rows[row], columns[column]) for row, column in pairs]
    return [*_without_strays([(-1, -1), *found, cuts[-1]])]


def _without_strays(pairs: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """A few words between passages are shared by chance, if one was said in place of another.

    The first and the last pair mark the ends.
    """
    skipped = np.diff(pairs, axis=0) - 1
    cuts = np.flatnonzero(skipped.max(axis=1) >= PASSAGE).tolist()
    strays = set[int]()
    for before, after in pairwise(cuts):
        touching = np.count_nonzero(~skipped[before + 1 : after].any(axis=1))
        around = skipped[[before, after]]
        # Not where one passage was only improvised and the other only skipped.
        is_replaced = around.sum(axis=0).min() >= PASSAGE and around.all(axis=1).any()
        if is_replaced and touching < FEWEST_TOUCHING:
            strays.update(range(before + 1, after + 1))
    return (pairs[at] for at in range(1, len(pairs) - 1) if at not in strays)


def _ends(places: range) -> Sequence[int]:
    half = LONGEST_PIECE // 2
    return places if len(places) <= LONGEST_PIECE else [*places[:half], *places[-half:]]


def _cuts(ours: Sequence[str], theirs: Sequence[str]) -> Iterator[tuple[int, int]]:
    """If it can, only where the two keep in step, so that no cut decides where a gap lies."""
    chain, last = _shared_runs(ours, theirs), (0, 0)
    for at, here in enumerate(chain):
        before, after = chain[max(at - RUN, 0)], chain[min(at + RUN, len(chain) - 1)]
        less, more = sorted((after[0] - before[0], after[1] - before[1]))
        is_in_step = less >= 2 * RUN and more - less <= less // 5
        length = max(here[0] - last[0], here[1] - last[1])
        if length >= (SHORTEST_PIECE if is_in_step else LONGEST_PIECE // 3):
            last = here
            yield here[0] + RUN // 2, here[1] + RUN // 2


def _shared_runs(ours: Sequence[str], theirs: Sequence[str]) -> list[tuple[int, int]]:
    """The most that can be had in order, by Hunt and Szymanski's method."""
    places = defaultdict(list)
    for at in range(len(ours) - RUN + 1):
        places[" ".join(ours[at : at + RUN])].append(at)
    ends: list[int] = []  # The earliest place of ours at which a chain of each length can end.
    chains: list[_Chain] = []
    for at in range(len(theirs) - RUN + 1):
        found = places.get(" ".join(theirs[at : at + RUN]), [])
        first = max(bisect_left(found, at * len(ours) / len(theirs)) - MOST_REPEATS // 2, 0)
        for place in reversed(found[first : first + MOST_REPEATS]):
            length = bisect_left(ends, place)
            if ends[length : length + 1] != [place]:
                ends[length : length + 1] = [place]
                chains[length : length + 1] = [(place, at, chains[length - 1] if length else None)]
    link, pairs = chains[-1] if chains else None, []
    while link:
        pairs.append(link[:2])
        link = link[2]
    return pairs[::-1]


def _best_pairs(ours: Side, theirs: Side) -> list[tuple[int, int]]:
    if not (ours.keys and theirs.keys):
        return []
    gains = _gains(ours.keys, theirs.keys)
    down, across = np.array(ours.breaks), np.array(theirs.breaks)
    # The best total for each number of our words and of theirs.
    totals = np.empty((len(down), len(across)), np.int64)
    opened = np.full(len(across), -(10**9))  # The best of any row so far, with a gap begun there.
    for row, saving in enumerate(down):
        best = opened + saving
        if row:
            best = np.maximum(best, totals[row - 1] - LONE_GAP)
            best[1:] = np.maximum(best[1:], totals[row - 1, :-1] + gains[row - 1])
        else:
            best[0] = 0
        long_gaps = np.maximum.accumulate(best + across)[:-1] - GAP + across[1:]
        totals[row] = best
        totals[row, 1:] = np.maximum(best[1:], np.maximum(long_gaps, best[:-1] - LONE_GAP))
        opened = np.maximum(opened, totals[row] + saving - GAP)

    pairs, row, column = [], len(ours.keys), len(theirs.keys)
    while row and column:  # From the end, so that of two takes of a sentence the later one counts.
        total = totals[row, column]
        if total == totals[row - 1, column - 1] + gains[row - 1, column - 1]:
            row, column = row - 1, column - 1
            if ours.keys[row] and ours.keys[row] == theirs.keys[column]:
                pairs.append((row, column))
        elif (start := _gap_start(totals[: row + 1, column], down)) is not None:
            row = start
        else:
            column = _gap_start(totals[row, : column + 1], across) or 0
    return pairs[::-1]


def _gains(ours: Sequence[str], theirs: Sequence[str]) -> Ints:
    from rapidfuzz import process  # Slow to import.
    from rapidfuzz.distance import Indel

    likeness = process.cdist(ours, theirs, scorer=Indel.normalized_similarity, score_cutoff=0.5)
    letters = np.array([[min(width(key), MOST_LETTERS)] for key in ours])
    likeness *= letters > 0
    gains = np.where(likeness == 1, 2 + 2 * letters, LIKENESS * likeness - WRONG)
    return np.array(gains, np.int64)


def _gap_start(totals: Ints, breaks: Ints) -> int | None:
    """Of a gap that accounts for the last of these totals."""
    end = len(totals) - 1
    if totals[end] == totals[end - 1] - LONE_GAP:
        return end - 1
    starts = np.flatnonzero(totals[:end] + breaks[:end] - GAP + breaks[end] == totals[end])
    return int(starts[-1]) if len(starts) else None
