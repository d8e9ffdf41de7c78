"""What a model heard, kept without the audio until all of it can be matched to the text."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from asr_runtime.audio.speech.spans import Span
from asr_runtime.models.seam import Aligner, AligningSpan
from asr_runtime.pipeline.aligning.figures import has_figure
from asr_runtime.pipeline.assembly.segments import SEGMENT_PAUSE
from asr_runtime.pipeline.decoding.doubts import gaps
from asr_runtime.pipeline.decoding.ensemble import Ensemble
from asr_runtime.pipeline.decoding.no_speech import cannot_be_speech, is_mostly_clear
from asr_runtime.pipeline.decoding.timing import speech_stretches
from asr_runtime.support.tensors import Floats
from asr_runtime.text.scripts import ends_sentence, folded
from asr_runtime.text.words import Words, texts_of
from asr_runtime.transcript import Transcript
from asr_runtime.transcript.words import shared_out, split_words

# In seconds, and fitted together with Granite's `reach`. The edge between two words moves to a
# pause that is this near, unless a word would change by more than the second figure.
NEAR_PAUSE, MOST_STRETCH = 0.1, 0.28
SOFT_START, SOFT_END = 0.04, 0.02  # Of a word, outside what is found to be speech.
FIGURE_REACH = 1.0  # Into speech that no other word has.
SHORTEST_UNWRITTEN = 0.25  # Of speech between two words, for it to hold more of them.
SHORTEST_SKIP = 1.0  # Of such speech, for it to be heard again.
MOST_HEARINGS = 3


class HeardWord(NamedTuple):
    text: str  # Empty for speech that the model passed over.
    start: float
    end: float
    probability: float
    span: HeardSpan | None = None  # Where the model can align text.


class HeardSpan:
    """Its times are the recording's."""

    def __init__(self, span: Span, aligner: Aligner) -> None:
        self._aligner, self._speech = aligner, speech_stretches(span)
        # It is made of pieces of the recording. These are each one's edges, in both times.
        edges = accumulate((piece.seconds for piece in span.pieces), initial=0.0)
        self._seconds = np.ravel([*pairwise(edges)])
        self._times = np.ravel([(piece.start, piece.end) for piece in span.pieces])

    def align(self, texts: Sequence[str], start: float = -math.inf, end: float = math.inf) -> Words:
        first, last = np.interp([start, end], self._times, self._seconds)
        if not (words := self._aligner.align(texts, first, last)):
            return ()
        edges = self._on_pauses(_gaps_around(words))[1:]
        # A figure is said for longer than its tokens suggest, and its sign has none.
        for at in (2 * n + 1 for n, word in enumerate(words) if has_figure(word.text)):
            pause = next((end for _, end in self._speech if end + SOFT_END >= edges[at]), 0)
            latest = min(pause + SOFT_END, edges[at + 1], edges[at] + FIGURE_REACH)
            edges[at] = max(edges[at], latest)
        times = self._in_recording(edges[:-1])
        return tuple(w._replace(start=a, end=b) for w, (a, b) in zip(words, times, strict=True))

    def heard(self, words: Words) -> list[HeardWord]:
        """With the speech between them."""
        found = [HeardWord(w.text, w.start, w.end, w.certainty, self) for w in words]
        for start, end in self._in_recording(self._speech):
            rests = np.clip(_gaps_around(words), start, end).tolist()
            found += (HeardWord("", a, b, 0, self) for a, b in rests if b - a >= SHORTEST_UNWRITTEN)
        return found

    def _on_pauses(self, between: Floats) -> Floats:
        """The edges of the gaps between words, in one row."""
        moved = between.copy()
        for start, end in np.reshape([-1e9, *np.ravel(self._speech), 1e9], (-1, 2)):
            distances = np.maximum(between[:, 0], start) - np.minimum(between[:, 1], end)
            if distances[at := distances.argmin()] < NEAR_PAUSE:
                is_near = abs(between[at] - (start, end)) < MOST_STRETCH
                moved[at] = np.where(is_near, (start + SOFT_END, end - SOFT_START), moved[at])
        return np.maximum.accumulate(moved.ravel())

    def _in_recording(self, edges: ArrayLike) -> list[list[float]]:
        """From starts and ends in turn. Each pair stays in the piece that has its middle."""
        pairs, starts = np.reshape(edges, (-1, 2)), self._seconds[::2]
        at = np.maximum(np.searchsorted(starts, pairs.mean(axis=1), "right") - 1, 0)[:, None]
        times = pairs - starts[at] + self._times[2 * at]
        within = np.clip(times, self._times[2 * at], self._times[2 * at + 1])
        return cast(list[list[float]], np.maximum(within, 0).tolist())


def words_heard(ensemble: Ensemble, span: Span) -> list[HeardWord]:
    """By a lead that aligns text. It needs no guards: the text says what is there."""
    if cannot_be_speech(span):
        return []
    return sorted(_hear(ensemble, span, MOST_HEARINGS), key=attrgetter("start"))


def _hear(ensemble: Ensemble, span: Span, times: int) -> list[HeardWord]:
    """Speech that the model passes over in a meeting, it mostly writes if it hears it alone."""
    lead = ensemble.lead
    with lead.encode(edged := lead.with_edges(span), exact=True) as encoded:
        recognised = lead.search(encoded, lead.request(ensemble.plan.given_language)).words
        kept = HeardSpan(edged, cast(AligningSpan, encoded).aligner())
    heard = kept.heard(words := kept.align(texts_of(recognised)))
    for part in gaps(words, span, SHORTEST_SKIP) if times > 1 else ():
        if part.seconds < span.seconds and is_mostly_clear(part):
            heard = [word for word in heard if word.text or not _lies_in(word, part)]
            heard += _hear(ensemble, part, times - 1)
    return heard


def _lies_in(word: HeardWord, span: Span) -> bool:
    return span.start <= (word.start + word.end) / 2 <= span.end


def _gaps_around(words: Words) -> Floats:
    """Each from one word's end to the next one's start."""
    edges = [-math.inf, *(time for word in words for time in (word.start, word.end)), math.inf]
    return np.reshape(edges, (-1, 2))


def words_in_transcript(transcript: Transcript) -> list[HeardWord]:
    words = (word for segment in transcript.segments for word in segment.words)
    return [*_divided(HeardWord(w.text, w.start, w.end, w.probability) for w in words)]


def words_in_spans(spans: Iterable[Sequence[HeardWord]]) -> list[HeardWord]:
    """As in a transcript, a sentence is whole, and what was said across it comes after it."""
    sentences = []
    for words in filter(None, spans):
        starts = (
            at
            for at, (word, following) in enumerate(pairwise(words), 1)
            if ends_sentence(word.text) or following.start - word.end >= SEGMENT_PAUSE
        )
        sentences += [words[first:last] for first, last in pairwise([0, *starts, len(words)])]
    sentences.sort(key=lambda words: words[0].start)
    return [*_divided(word for words in sentences for word in words)]


def _divided(words: Iterable[HeardWord]) -> Iterator[HeardWord]:
    """As a script's are: where there are no spaces, into characters."""
    for word in words:
        if not folded(word.text):
            yield word._replace(text="")
            continue
        for part in shared_out(split_words(word.text), word.start, word.end):
            yield word._replace(text=part.text, start=part.start, end=part.end)
