"""Groups of phrases that may each be a person, and the odds that they are."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from asr_runtime.pipeline.speakers.known_voices import agreement
from asr_runtime.pipeline.speakers.links import Links
from asr_runtime.pipeline.speakers.voices import Voices
from asr_runtime.support.tensors import Array, Flags, Ints

SUBSTANTIAL = 2.0  # Evidence, of about two seconds.


class Signs(NamedTuple):
    """Of each group, in rows, beside each that it could be a part of, in columns."""

    constant: Array | float
    cosine: Array | float
    chance: Array | float
    narrowband: Array | float
    # Logarithms.
    timbre: Array | float  # The distance between theirs.
    recording: Array | float  # A long one has more coughs and odd tones.
    company: Array | float  # Where there are many people, one more is likelier.
    heard_as_two: Array | float  # Their negative links.
    takes_turns: Array | float  # How much it is heard as other than anyone around it.
    # People take turns. A voice that follows another for good may be that one's, on another day.
    handover: Array | float
    unnoticed: Array | float  # That, where the windows heard no change, and there is no one else.


# A logistic regression for CAM++, from `benchmarks.fitting.speaker_weights`.
WEIGHTS = Signs(14.96, -20.65, -19.54, 0.85, 2.09, -1.09, 1.38, 1.5, 0.96, -3.99, -7.79)
NAMES_WEIGHT = 2.0  # What known voices can add to the log-odds, or take from them.


class Groups:
    def __init__(
        self, voices: Voices, links: Links, labels: Ints, known: Voices | None, is_whole: bool
    ) -> None:
        """`labels` has each phrase's group, from 0, or -1 if it is in none.

        Until a recording `is_whole`, no voice can be said to follow another for good.
        """
        self.labels, self._known, self._is_whole = labels.copy(), known, is_whole
        (phrases,) = np.nonzero(labels >= 0)
        shape = (len(labels), labels.max() + 1)
        members = csr_array((np.ones(len(phrases)), (phrases, labels[phrases])), shape)
        # A merged group's are the sums of its parts', so no phrase is looked at again.
        self.voices = voices.summed(members)
        self._as_one, self._as_two = (
            (members.T @ (sign * links.signed).maximum(0) @ members).toarray() for sign in (1, -1)
        )

    def __len__(self) -> int:
        return len(self.voices.evidence)

    @property
    def rivals(self) -> Flags:
        """Those that each could be a part of, which are the larger ones."""
        ranks = (-self.voices.evidence).argsort(kind="stable").argsort()
        return np.asarray(ranks[:, None] > ranks)

    def signs(self) -> Signs:
        voices, as_two = self.voices, self._as_two
        vectors, timbres = voices.vectors, voices.timbre / voices.evidence[:, None]
        from_others = as_two.sum(axis=1) - as_two.diagonal()
        narrowband = np.minimum.outer(voices.narrowband_share, voices.narrowband_share)
        as_one = self._as_one / (self._as_one + as_two + 0.1)
        is_before = self._is_before() if self._is_whole else np.zeros_like(as_two, bool)
        # A brief group is before or after another by chance.
        handover = (is_before | is_before.T) * (1 - voices.chance[:, None]) ** 4
        return Signs(
            constant=1.0,
            cosine=vectors @ vectors.T,
            chance=voices.chance[:, None],
            narrowband=narrowband,
            timbre=np.log(cdist(timbres, timbres) / np.sqrt(timbres.shape[1]) + 0.1),
            recording=np.log(voices.evidence.sum()),
            company=np.log1p((voices.evidence > SUBSTANTIAL).sum()),
            heard_as_two=np.log1p(2 * as_two),
            takes_turns=np.log1p(2 * from_others * voices.chance)[:, None],
            handover=handover,
            unnoticed=handover * (len(self) == 2) * as_one * (1 - narrowband),
        )

    def _is_before(self) -> Flags:
        """Whether each one's last phrase comes before each other's first."""
        labels = self.labels[self.labels >= 0]
        first, from_end = (np.unique(way, return_index=True)[1] for way in (labels, labels[::-1]))
        return np.asarray((len(labels) - 1 - from_end)[:, None] < first)

    def least_distinct(self) -> tuple[float, int, int]:
        """The log-odds that it is a person of its own, the group, and its likeliest rival."""
        apart = sum(map(np.multiply, WEIGHTS, self.signs()))
        if self._known:
            apart -= NAMES_WEIGHT * agreement(self.voices, self._known)
        apart = np.where(self.rivals, apart, np.inf)
        odds = -np.logaddexp.reduce(-apart, axis=1)
        return float(odds.min()), int(odds.argmin()), int(apart[odds.argmin()].argmin())

    def handover_odds(self, group: int, rival: int) -> float:
        """The part of those log-odds that comes from the order of the turns, and not the voices."""
        signs = self.signs()
        part = WEIGHTS.handover * signs.handover + WEIGHTS.unnoticed * signs.unnoticed
        return float(np.asarray(part)[group, rival])

    def merge(self, group: int, into: int) -> None:
        def merged(rows: Array) -> Array:
            rows[into] += rows[group]
            return np.delete(rows, group, axis=0)

        self.voices = Voices(*map(merged, self.voices))
        self._as_one = merged(merged(self._as_one).T)
        self._as_two = merged(merged(self._as_two).T)
        self.labels[self.labels == group] = into
        self.labels[self.labels > group] -= 1
