"""Forced alignment: the likeliest path that spells a given text.

A text seldom has the model's own case and punctuation, and those change how it splits into tokens.
So only its letters count, and the path may spell them with any tokens.
"""

import math
import re
import unicodedata
from collections import defaultdict
from itertools import accumulate, pairwise

import numpy as np

from asr_runtime.ctc.family import CtcFamily
from asr_runtime.errors import OptionError
from asr_runtime.framewise.emissions import times_of
from asr_runtime.tensors import Floats, Ints
from asr_runtime.text.scripts import UNSPACED, group_words, is_spoken, letters
from asr_runtime.text.unknown import UNKNOWN
from asr_runtime.text.words import TimedWord

# Any sound may stand for any piece at this cost in log-probability. A word that the model hears
# otherwise, or cannot spell, then still lands where something is said.
MISMATCH = 10.0
LEAST_SOUND = 1e-6  # A probability. float32 cannot tell less from none.
TEXT_PIECE = re.compile(rf" ?(?:{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})\S)+)")


class Spellings:
    """The tokens that spell each string of letters. The blank and punctuation spell none."""

    def __init__(self, family: CtcFamily) -> None:
        found = defaultdict[str, list[int]](list, {"": [family.blank]})
        for token in sorted({*range(family.vocabulary_size)} - {family.blank}):
            piece = family.info.vocabulary.bytes_of(token).decode(errors="replace")
            found[UNKNOWN if UNKNOWN in piece else _folded(piece)].append(token)
        self.tokens = dict(found)
        self.longest = max(map(len, found))

    def lattice(self, text: str, logprobs: Floats) -> tuple[Ints, Floats]:
        """A piece for each [end, length] in the letters, or -1, and their scores [frames, pieces].

        A length of 0 is the blank at that place.
        """
        numbers = {"": 0}
        pieces = np.full((len(text) + 1, self.longest + 1), -1)
        for end in range(len(text) + 1):
            for length in range(min(end, self.longest) + 1):
                if (piece := text[end - length : end]) in self.tokens or length == 1:
                    pieces[end, length] = numbers.setdefault(piece, len(numbers))
        groups = [self.tokens.get(piece, []) for piece in numbers]
        scores = np.stack([np.logaddexp.reduce(logprobs[:, g], axis=1) for g in groups], axis=1)
        sound = np.log(np.maximum(1 - np.exp(scores[:, :1]), LEAST_SOUND))
        scores[:, 1:] = np.maximum(scores[:, 1:], sound - MISMATCH)
        return pieces, np.minimum(scores, 0)


def align(
    family: CtcFamily, spellings: Spellings, logprobs: Floats, text: str
) -> tuple[TimedWord, ...]:
    if not is_spoken(text):
        return ()
    parts = TEXT_PIECE.findall(" " + " ".join(text.split()))
    words = ["".join(parts[group.start : group.stop]) for group in group_words(parts)]
    folded = [_folded(word) or UNKNOWN for word in words]
    said = "".join(folded)
    if len(said) > len(logprobs) * spellings.longest:  # Before a lattice of that size is made.
        raise _too_long(words, len(logprobs) * family.frame_seconds)
    pieces, scores = spellings.lattice(said, logprobs)
    if (path := viterbi(pieces, scores)) is None:
        raise _too_long(words, len(logprobs) * family.frame_seconds)

    # Each token of the path: the frames that it lasts, and the place at which its letters end.
    ends, lengths = path.T
    stops = np.unique(ends[lengths > 0])
    frames = [np.flatnonzero((ends == stop) & (lengths > 0)) for stop in stops]
    along = scores[np.arange(len(path)), pieces[ends, lengths]]
    peaks = [float(along[run].max()) for run in frames]
    times = times_of(family, [(int(run[0]), int(run[-1]) + 1) for run in frames])
    starts = [0, *stops[:-1].tolist()]

    def time_at(place: int, token: int) -> float:
        """A token that spans two words shares its time out by letters."""
        return float(np.interp(place, (starts[token], stops[token]), times[token]))

    aligned = []
    for word, (start, stop) in zip(
        words, pairwise([0, *accumulate(map(len, folded))]), strict=True
    ):
        first, last = np.searchsorted(stops, [start + 1, stop]).tolist()
        own = tuple(peaks[first : last + 1])
        seconds = time_at(start, first), time_at(stop, last)
        aligned.append(TimedWord(word, own, math.exp(min(own)), (), *seconds))
    return tuple(aligned)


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


def _folded(text: str) -> str:
    return letters(unicodedata.normalize("NFKC", text))


def _too_long(words: list[str], seconds: float) -> OptionError:
    return OptionError(
        f"a text of {len(words):,} words cannot have been said in {seconds:.1f} s; "
        "check that it belongs to this audio"
    )
