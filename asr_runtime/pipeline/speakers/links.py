"""What says, apart from their voices, that two nearby phrases are one person's or two people's.

A link is positive for one person and negative for two. It is 1 at most.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from asr_runtime.pipeline.speakers.phrases import Phrase
from asr_runtime.pipeline.speakers.segmentation import WINDOW
from asr_runtime.pipeline.speakers.windows import STEP
from asr_runtime.support.tensors import Floats
from asr_runtime.text.scripts import QUESTION_MARKS, ends_clause, ends_sentence
from asr_runtime.transcript import Word

ANSWER, SAME_SENTENCE = -0.3, 0.3  # About half of what the windows say when they are sure.
# In seconds.
HALF_HEARD = 0.5  # A window that has this much of a phrase is trusted by half.
LONGEST_HESITATION, LONGEST_WAIT = 1.0, 5.0

Link = tuple[int, int, float]


class Links(NamedTuple):
    """Each is [phrases, phrases]."""

    signed: csr_array
    simultaneous: csr_array  # The share of the row's phrase in which the other is spoken too.


def link(phrases: Sequence[Phrase], words: Sequence[Word] = ()) -> Links:
    """Both are in order of their starts."""

    def matrix(links: list[Link]) -> csr_array:
        rows, columns, values = np.reshape(links, (-1, 3)).T
        half = csr_array((values, (rows.astype(int), columns.astype(int))), (len(phrases),) * 2)
        return half + half.T

    signed = [*_by_windows(phrases), *_by_words(phrases, words)]
    seconds = np.array([[phrase.end - phrase.start] for phrase in phrases])
    return Links(matrix(signed), csr_array(matrix([*_simultaneous(phrases)]) / seconds))


def _by_windows(phrases: Sequence[Phrase]) -> Iterator[Link]:
    """Whether the segmentation model heard them as one of its local speakers."""
    windows: dict[int, list[tuple[int, Floats, float]]] = defaultdict(list)
    for at, phrase in enumerate(phrases):
        for first, seconds in phrase.local.items():
            heard = float(seconds.sum())
            windows[first].append((at, seconds / heard, heard / (heard + HALF_HEARD)))
    for within in windows.values():
        for (one, ours, trust), (other, theirs, their_trust) in combinations(within, 2):
            yield one, other, (2 * float(ours @ theirs) - 1) * trust * their_trust * STEP / WINDOW


def _by_words(phrases: Sequence[Phrase], words: Sequence[Word]) -> Iterator[Link]:
    """Another person answers a question, and the same person finishes a sentence."""
    starts, ends = np.array([(phrase.start, phrase.end) for phrase in phrases]).T
    middles = np.array([(word.start + word.end) / 2 for word in words])
    later = np.minimum(np.searchsorted(starts, middles), len(phrases) - 1)
    earlier = np.maximum(later - 1, 0)
    nearest = np.where(starts[later] - middles < middles - ends[earlier], later, earlier)
    for (word, one), (_, other) in pairwise(zip(words, nearest.tolist(), strict=True)):
        if (pause := starts[other] - ends[one]) < 0 or one == other:
            continue
        if word.text.endswith(QUESTION_MARKS) and pause < LONGEST_WAIT:
            yield one, other, ANSWER
        elif (
            not (ends_sentence(word.text) or ends_clause(word.text)) and pause < LONGEST_HESITATION
        ):
            yield one, other, SAME_SENTENCE


def _simultaneous(phrases: Sequence[Phrase]) -> Iterator[Link]:
    speaking: list[int] = []
    for at, phrase in enumerate(phrases):
        speaking = [other for other in speaking if phrases[other].end > phrase.start]
        for other in speaking:
            yield other, at, min(phrases[other].end, phrase.end) - phrase.start
        speaking.append(at)
