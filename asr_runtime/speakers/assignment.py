"""Gives every phrase, however brief, to one of the people who were found."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from asr_runtime.speakers.links import Links
from asr_runtime.speakers.phrases import Phrase
from asr_runtime.speakers.voices import Voices
from asr_runtime.tensors import Array, Ints

ROUNDS = 4
# Of the `_fits`, in log-odds. Chosen on the conversations of `benchmarks.speaker_weights`.
WEIGHTS = (30.0, 4.0, -6.0, 0.3)


def assign(phrases: Sequence[Phrase], links: Links, labels: Ints) -> Array:
    """The probabilities, [phrases, people]. Each round starts from the last one's."""
    voices = Voices.of(phrases)
    shares = members = (labels[:, None] == np.arange(labels.max() + 1)).astype(float)
    anchors = (members * voices.evidence[:, None]).argmax(axis=0)  # So that nobody vanishes.
    for _ in range(ROUNDS):
        shares = softmax(_fits(phrases, voices, links, shares) @ WEIGHTS, axis=1)
        shares[anchors] = members[anchors]
    return np.asarray(shares)


def _fits(phrases: Sequence[Phrase], voices: Voices, links: Links, shares: Array) -> Array:
    """By voice, by links, by speaking at the same time, and by how much each says."""
    people = voices.summed(shares)
    seconds = np.array([phrase.end - phrase.start for phrase in phrases])[:, None]
    signs = (
        voices.vectors @ people.vectors.T * voices.reliability[:, None],
        links.signed @ shares,
        links.simultaneous @ shares / seconds,
        np.log(people.evidence + 0.1),
    )
    return np.stack(np.broadcast_arrays(*signs), axis=2)
