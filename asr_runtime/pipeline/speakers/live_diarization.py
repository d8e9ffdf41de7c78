"""Gives each live final its speakers, by finding them as in a file of what has been said so far.

That file is kept short: the latest finals, and the longest of each label. Whoever is found in it
takes the label that their earlier speech has had, so a label keeps its meaning.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from asr_runtime.audio.speech.spans import Span
from asr_runtime.pipeline.speakers.activity import Activity
from asr_runtime.pipeline.speakers.attribution import attribute
from asr_runtime.pipeline.speakers.finding import Found, Speaker, find_speakers
from asr_runtime.pipeline.speakers.known_voices import recognise
from asr_runtime.pipeline.speakers.live_phrases import LivePhrases
from asr_runtime.pipeline.speakers.phrases import Phrase
from asr_runtime.pipeline.speakers.voices import Voices
from asr_runtime.transcript import Segment, Turn, turns_of

LATEST, LONGEST = 24, 6  # Finals that are kept: in all, and of each label.


class Said(NamedTuple):
    phrases: list[Phrase]
    segments: list[Segment]

    def seconds_of(self, label: str) -> float:
        return sum(each.end - each.start for each in self.segments if each.speaker == label)


class LiveDiarization:
    """Of one channel. The channels of a stream share the `letters` that are still free."""

    def __init__(
        self, phrases: LivePhrases, known: Mapping[str, Voices], most: int, letters: Iterator[str]
    ) -> None:
        self.anticipate = phrases.anticipate
        self._phrases, self._known, self._most, self._letters = phrases, known, most, letters
        self._unlabelled: list[Phrase] = []
        self._said: list[Said] = []
        self._labels: list[str] = []

    def add(self, span: Span) -> None:
        self._unlabelled += self._phrases.add(span)

    def label(self, segments: Sequence[Segment], until: float) -> list[Segment]:
        """They need words, and are all that has been said up to then."""
        new = [phrase for phrase in self._unlabelled if phrase.start < until]
        self._unlabelled = [phrase for phrase in self._unlabelled if phrase.end > until + 0.1]
        if not segments:
            return []
        earlier = [segment for said in self._said for segment in said.segments]
        phrases = [phrase for said in self._said for phrase in said.phrases] + new
        text, known = [*earlier, *segments], self._known.values()
        found = find_speakers(phrases, (1, self._most), text, known, is_whole=False)
        labelled = self._attributed(segments, found, earlier)
        self._labels += dict.fromkeys(
            each.speaker for each in labelled if each.speaker and each.speaker not in self._labels
        )
        self._said = _worth_keeping([*self._said, Said(new, labelled)], self._labels)
        return labelled

    def _attributed(
        self, segments: Sequence[Segment], found: Found, earlier: Sequence[Segment]
    ) -> list[Segment]:
        speakers = found.speakers
        turns = [Turn(*span, str(at)) for at, each in enumerate(speakers) for span in each.spans]
        unsure = [Turn(*span, str(at)) for at, each in enumerate(speakers) for span in each.unsure]
        # Where the segmentation hears nobody and yet there are words, they are one speaker's.
        activity = Activity(turns or turns_of(replace(s, speaker="0") for s in segments))
        labels = self._matched(speakers, earlier) if speakers else dict(enumerate(self._labels))
        # The model's own doubts are set aside, to show which words have a doubtful speaker.
        parts = attribute([_with_doubts(each, ()) for each in segments], activity, unsure)
        doubted = {word.start for each in segments for word in each.words if word.doubtful}
        labelled = []
        for part in parts:
            if (at := int(part.speaker or 0)) not in labels:
                labels[at] = next(self._letters)
            doubts = {word.start for word in part.words if word.doubtful}
            may_be_another = found.is_close_call and labels[at] not in self._labels
            is_doubtful = part.doubtful or may_be_another or 2 * len(doubts) > len(part.words)
            part = _with_doubts(part, doubts | doubted)
            labelled.append(replace(part, speaker=labels[at], doubtful=is_doubtful))
        return labelled

    def _matched(self, speakers: Sequence[Speaker], earlier: Sequence[Segment]) -> dict[int, str]:
        """Names and earlier labels, by the speakers' places. Someone who is new has none."""
        names = recognise([speaker.voice for speaker in speakers], self._known)
        free = [label for label in self._labels if label not in names.values()]
        unnamed = [at for at in range(len(speakers)) if at not in names]
        shared = np.zeros((len(unnamed), len(free)))
        activity = Activity(turn for turn in turns_of(earlier) if turn.speaker in free)
        columns = [free.index(label) for label in activity.speakers]
        for row, at in enumerate(unnamed):
            spans = np.reshape(speakers[at].spans, (-1, 2))
            shared[row, columns] = activity.seconds_within(*spans.T).sum(axis=0)
        is_full = len(self._labels) >= self._most
        pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
        return names | {unnamed[r]: free[c] for r, c in pairs if shared[r, c] > 0 or is_full}


def _with_doubts(segment: Segment, starts: Collection[float]) -> Segment:
    words = (replace(word, doubtful=word.start in starts) for word in segment.words)
    return replace(segment, words=tuple(words))


def _worth_keeping(said: list[Said], labels: Sequence[str]) -> list[Said]:
    kept = set(range(len(said))[-LATEST:])
    for label in labels:
        own = sorted((-each.seconds_of(label), at) for at, each in enumerate(said))
        kept.update(islice((at for seconds, at in own if seconds), LONGEST))
    return [said[at] for at in sorted(kept)]
