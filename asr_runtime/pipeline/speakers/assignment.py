"""Gives every phrase, however brief, to one of the people who were found."""

import numpy as np
from scipy.special import softmax

from asr_runtime.pipeline.speakers.links import Links
from asr_runtime.pipeline.speakers.voices import Voices
from asr_runtime.support.tensors import Array, Ints

ROUNDS = 4
# Of the `_fits`, in log-odds. Chosen on the conversations of `benchmarks.fitting.speaker_weights`.
WEIGHTS = (30.0, 2.0, -6.0, 0.3)


def assign(voices: Voices, links: Links, labels: Ints) -> Array:
    """The probabilities, [phrases, people]. Each round starts from the last one's."""
    shares = members = (labels[:, None] == np.arange(labels.max() + 1)).astype(float)
    anchors = (members * voices.evidence[:, None]).argmax(axis=0)  # So that nobody vanishes.
    for _ in range(ROUNDS):
        shares = softmax(_fits(voices, links, shares) @ WEIGHTS, axis=1)
        shares[anchors] = members[anchors]
    return np.asarray(shares)


def _fits(voices: Voices, links: Links, shares: Array) -> Array:
    """By voice, by links, by speaking at the same time, and by how much each says."""
    people = voices.summed(shares)
    signs = (
        voices.vectors @ people.vectors.T * voices.reliability[:, None],
        links.signed @ shares,
        links.simultaneous @ shares,
        np.log(people.evidence + 0.1),
    )
    return np.stack(np.broadcast_arrays(*signs), axis=2)
