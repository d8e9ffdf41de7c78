"""Forced alignment: the likeliest path that spells a given text.

A text seldom has the model's own case and punctuation, and those change how it splits into tokens.
So only its letters count, and the path may spell them with any tokens.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from asr_runtime.models.ctc.family import CtcFamily, Reach
from asr_runtime.support.tensors import Floats, Ints
from asr_runtime.text.scripts import folded, width
from asr_runtime.text.unknown import UNKNOWN
from asr_runtime.text.words import TimedWord, Words

# Any sound may stand for any piece at this cost in log-probability. A word that the model hears
# otherwise, or cannot spell, then still lands where something is said.
MISMATCH = 10.0
UNWRITTEN = 5.0  # The most that it costs to pass over a sound which the text lacks.
LEAST_SOUND = 1e-6  # A probability. float32 cannot tell less from none.
MOST_KEPT, LEAST_KEPT = 16, -12.0  # Of a frame's tokens, and their log-probability.


class Spellings:
    """The letters that each token spells, as a number. The blank and punctuation spell none: 0."""

    def __init__(self, family: CtcFamily) -> None:
        self.numbers = {"": 0}
        self.of_token = np.zeros(family.vocabulary_size, np.int32)
        for token in {*range(family.vocabulary_size)} - {family.blank}:
            piece = family.info.vocabulary.bytes_of(token).decode(errors="replace")
            spelt = UNKNOWN if UNKNOWN in piece else folded(piece)
            self.of_token[token] = self.numbers.setdefault(spelt, len(self.numbers))
        self.longest = max(map(len, self.numbers))


class CtcAligner:
    """Holds only each frame's likeliest tokens, so that hours of them fit in a few megabytes."""

    def __init__(self, family: CtcFamily, spellings: Spellings, logprobs: Floats) -> None:
        self._family, self._spellings = family, spellings
        # Sorting all of them would be slow.
        frames, tokens = np.divmod(np.flatnonzero(logprobs > LEAST_KEPT), logprobs.shape[1])
        order = np.lexsort((-logprobs[frames, tokens], frames))
        ranks = np.arange(len(frames)) - np.searchsorted(frames, frames)
        frames, tokens, ranks = (each[ranks < MOST_KEPT] for each in (frames, tokens[order], ranks))
        self._spelt = np.zeros((len(logprobs), MOST_KEPT), np.int32)
        self._logprobs = np.full(self._spelt.shape, -np.inf, np.float16)
        self._spelt[frames, ranks] = spellings.of_token[tokens]
        self._logprobs[frames, ranks] = logprobs[frames, tokens]

    def align(self, words: Sequence[str], start: float = 0.0, end: float = math.inf) -> Words:
        family, spelt = self._family, [folded(word) or UNKNOWN for word in words]
        middles = (np.arange(len(self._spelt)) + 0.5) * family.frame_seconds
        window = slice(*np.searchsorted(middles, [start, end]).tolist())
        said = "".join(spelt)
        # First, since the lattice of a long text is large.
        if not 0 < len(said) <= (window.stop - window.start) * self._spellings.longest:
            return ()
        pieces, scores = self._lattice(said, window)
        if (path := viterbi(pieces, scores)) is None:
            return ()

        # Each token of the path: the frames that it lasts, and the place at which its letters end.
        ends, lengths = path.T
        stops = np.unique(ends[lengths > 0])
        frames = [np.flatnonzero((ends == stop) & (lengths > 0)) for stop in stops]
        along = scores[np.arange(len(path)), pieces[ends, lengths]]
        peaks = [float(along[run].max()) for run in frames]
        starts = [0, *stops[:-1].tolist()]
        runs = np.array([(run[0], run[-1] + 1) for run in frames]) + window.start
        letters = np.array([width(said[a:b]) for a, b in zip(starts, stops, strict=True)])
        times = _sounds(runs * family.frame_seconds, letters, family.reach)

        def time_at(place: int, token: int) -> float:
            """A token that spans two words shares its time out by letters."""
            return float(np.interp(place, (starts[token], stops[token]), times[token]))

        aligned = []
        edges = pairwise(accumulate(map(len, spelt), initial=0))
        for word, (begin, stop) in zip(words, edges, strict=True):
            first, last = np.searchsorted(stops, [begin + 1, stop]).tolist()
            own = tuple(peaks[first : last + 1])
            seconds = time_at(begin, first), time_at(stop, last)
            aligned.append(TimedWord(word, own, math.exp(min(own)), (), *seconds))
        return tuple(aligned)

    def _lattice(self, text: str, window: slice) -> tuple[Ints, Floats]:
        """A piece for each [end, length] in the letters, or -1, and their scores [frames, pieces].

        A length of 0 is the blank at that place.
        """
        known, longest, numbers = self._spellings.numbers, self._spellings.longest, {"": 0}
        pieces = np.full((len(text) + 1, longest + 1), -1)
        for end in range(len(text) + 1):
            for length in range(min(end, longest) + 1):
                if (piece := text[end - length : end]) in known or length == 1:
                    pieces[end, length] = numbers.setdefault(piece, len(numbers))
        spells = self._spelt[window, :, None] == [known.get(piece, -1) for piece in numbers]
        probs = np.einsum("ft,ftp->fp", np.exp(self._logprobs[window], dtype=np.float32), spells)
        sound = np.maximum(1 - probs[:, :1], LEAST_SOUND)
        probs[:, 1:] = np.maximum(probs[:, 1:], sound * math.exp(-MISMATCH))
        probs[:, 0] = np.maximum(probs[:, 0], math.exp(-UNWRITTEN))
        return pieces, np.log(np.minimum(probs, 1))


def _sounds(runs: Floats, letters: Ints, reach: Reach) -> Floats:
    """Each token's start and end, from the seconds of its frames. None reaches into the next."""
    starts = runs[:, 0] - reach.lead - reach.lead_per_letter * letters
    ends = runs[:, 1] + reach.tail + reach.tail_per_letter * letters
    meets = starts[1:] - ends[:-1] < reach.closed_gap
    edges = ends[:-1] + reach.start_weight * (starts[1:] - ends[:-1])
    starts[1:][meets] = ends[:-1][meets] = edges[meets]
    times: Floats = np.maximum.accumulate(np.maximum(np.ravel([starts, ends], "F"), 0))
    return times.reshape(-1, 2)


def viterbi(pieces: Ints, scores: Floats) -> Ints | None:
    """The (end, length) of each frame's piece, or None where the frames are too few."""
    places, lengths = (np.arange(size) for size in pieces.shape)
    origins = np.maximum(places[:, None] - lengths, 0)
    scores = np.pad(scores, ((0, 0), (0, 1)), constant_values=-np.inf)  # For the piece -1.
    totals = np.full(pieces.shape, -np.inf, np.float32)
    totals[0, 0] = 0
    steps = []
    for row in scores:
        best = totals.argmax(axis=1)
        entering = totals[places, best][origins]
        steps.append((totals > entering, best))
        totals = np.maximum(totals, entering) + row[pieces]
    end, length = len(pieces) - 1, int(totals[-1].argmax())
    if totals[end, length] == -np.inf:
        return None
    path = []
    for stays, best in reversed(steps):
        path.append((end, length))
        if not stays[end, length]:
            end, length = end - length, int(best[end - length])
    return np.array(path[::-1])
