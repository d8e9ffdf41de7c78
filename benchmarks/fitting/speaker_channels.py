"""Finds the directions in which a telephone or a room moves a voice's vector.

It writes `speakers/channel_directions.txt`. Its voices are in no other speaker benchmark.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import signal

from asr_runtime.pipeline.speakers.voices import DIRECTIONS_FILE
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from benchmarks.data import conversations, corpus
from benchmarks.fitting.speaker_weights import finder

DIRECTIONS = 8  # Twice as many begin to make people alike.
LONGEST = 4 * SAMPLE_RATE


def shifts() -> Iterator[Floats]:
    """Between the vectors of one sentence in two settings."""
    random = np.random.default_rng(0)
    for clip in corpus.utterances("commonvoice"):
        dry, vectors = conversations.tape([clip.samples]).samples[:LONGEST], []
        for setting in conversations.SETTINGS:
            echoes = conversations.room(0.45, 0.75, random) if setting == "room" else [1.0]
            sound = conversations.recorded(signal.fftconvolve(dry, echoes), setting, random)
            vectors.append(finder().embed(sound))
        yield from (one - other for one, other in combinations(vectors, 2))


def main() -> None:
    directions = np.linalg.svd(np.array([*shifts()]), full_matrices=False)[2][:DIRECTIONS]
    header = "A column for each direction of CAM++, from `benchmarks.fitting.speaker_channels`."
    np.savetxt(DIRECTIONS_FILE, directions.T, "%6.3f", header=header)


if __name__ == "__main__":
    main()
