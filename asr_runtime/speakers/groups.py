"""Groups of phrases that may each be a person, and the odds that they are."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from asr_runtime.speakers.links import Links
from asr_runtime.speakers.voices import Voices, reliability
from asr_runtime.tensors import Array, Ints

UNPROVEN = -0.5  # Log-odds.
LINK_WEIGHT = 0.15  # In choosing a group's rival, against their likeness.


class Signs(NamedTuple):
    """Of each group, beside its rival: the larger group that is most like it."""

    constant: Array | float
    cosine: Array | float
    likeness_squared: Array | float  # The cosine, corrected for how little was heard.
    chance: Array | float  # The share of its vector that is not the voice.
    recording: Array | float  # A long one has more coughs and odd tones. A logarithm.
    narrowband: Array | float
    heard_as_one: Array | float  # Logarithms of their links.
    heard_as_two: Array | float


# A logistic regression for CAM++, from `benchmarks.speaker_weights`.
WEIGHTS = Signs(15.63, -6.4, -12.18, -12.93, -1.23, 2.27, -0.67, 1.54)


class Groups:
    def __init__(self, voices: Voices, links: Links, labels: Ints) -> None:
        """`labels` has each phrase's group, from 0, or -1 if it is in none."""
        self.labels = labels.copy()
        (phrases,) = np.nonzero(labels >= 0)
        shape = (len(labels), labels.max() + 1)
        members = csr_array((np.ones(len(phrases)), (phrases, labels[phrases])), shape)
        total = members.T @ voices.total
        linked = ((members.T @ (sign * links.signed).maximum(0) @ members) for sign in (1, -1))
        # A merged group's are the sums of its parts', so no phrase is looked at again.
        self._pairs = np.stack([total @ total.T, *(each.toarray() for each in linked)])
        self._sums = np.stack([voices.evidence, voices.narrowband]) @ members

    def __len__(self) -> int:
        return len(self.evidence)

    @property
    def evidence(self) -> Array:
        return np.asarray(self._sums[0])

    def signs(self) -> tuple[Signs, Ints]:
        """And each group's rival. The largest group has none, and is given itself."""
        (products, as_one, as_two), (evidence, narrowband) = self._pairs, self._sums
        lengths = np.sqrt(products.diagonal()) + 1e-9
        cosines = products / np.outer(lengths, lengths)
        likeness = cosines / np.outer(reliability(evidence), reliability(evidence))
        fits = likeness + LINK_WEIGHT * (as_one - 2 * as_two) / (as_one + 2 * as_two + 1)
        ranks = (-evidence).argsort(kind="stable").argsort()
        rivals = np.where(ranks[:, None] > ranks, fits, -np.inf).argmax(axis=1)
        rivals[ranks == 0] = ranks.argmin()
        pairs = np.arange(len(self)), rivals
        narrow = np.minimum(narrowband / evidence, (narrowband / evidence)[rivals])
        signs = Signs(
            constant=np.ones(len(self)),
            cosine=cosines[pairs],
            likeness_squared=np.maximum(likeness[pairs], 0) ** 2,
            chance=1 / (1 + evidence),
            recording=np.full(len(self), np.log(evidence.sum())),
            narrowband=narrow,
            heard_as_one=np.log1p(2 * as_one[pairs]),
            heard_as_two=np.log1p(2 * as_two[pairs]),
        )
        return signs, rivals

    def least_distinct(self) -> tuple[float, int, int]:
        """The log-odds that it is a person of its own, the group, and its rival."""
        signs, rivals = self.signs()
        odds = np.array(WEIGHTS) @ np.array(signs)
        # A vector that is mostly chance is unlike everyone, so the windows must vouch for it.
        is_unproven = (self.evidence < 1) & (signs.heard_as_two <= signs.heard_as_one)
        odds[is_unproven] = np.minimum(odds[is_unproven], UNPROVEN)
        odds[rivals == np.arange(len(self))] = np.inf
        return float(odds.min()), int(odds.argmin()), int(rivals[odds.argmin()])

    def merge(self, group: int, into: int) -> None:
        self._sums[:, into] += self._sums[:, group]
        self._pairs[:, into] += self._pairs[:, group]
        self._pairs[:, :, into] += self._pairs[:, :, group]
        self._sums = np.delete(self._sums, group, axis=1)
        self._pairs = np.delete(np.delete(self._pairs, group, axis=1), group, axis=2)
        self.labels[self.labels == group] = into
        self.labels[self.labels > group] -= 1
