"""Recognises people from a few seconds of each. Their vectors last only as long as the call."""

from collections.abc import Mapping, Sequence
from contextlib import closing

import numpy as np
from scipy.optimize import linear_sum_assignment

from asr_runtime.audio.conditioner import Conditioner
from asr_runtime.audio.inputs import Audio, open_audio
from asr_runtime.errors import AudioError, OptionError
from asr_runtime.selection import Selection
from asr_runtime.speaker_options import MOST_SPEAKERS
from asr_runtime.speakers.clustering import Voice, similarities
from asr_runtime.speakers.diarizer import Diarizer
from asr_runtime.speakers.windows import SpeakerNetworks

RECOGNISED = 0.62  # A similarity.
# In seconds.
SHORTEST_SAMPLE = 1.0
LONGEST_SAMPLE = 30.0  # The rest is not read.


def enrol(name: str, audio: Audio, sample_rate: float, networks: SpeakerNetworks) -> Voice:
    """Where others speak in the sample too, it is the voice that speaks most."""
    conditioner, selection = Conditioner(), Selection(end=LONGEST_SAMPLE)
    with closing(Diarizer(networks, (1, MOST_SPEAKERS), 0.0)) as diarizer:
        try:
            with open_audio(audio, sample_rate, lambda _: None, selection) as source:
                for block in source.blocks:
                    diarizer.feed(conditioner.feed(block))
        except AudioError as error:
            raise OptionError(f"the voice sample for {name!r}: {error}") from error
        diarizer.feed(conditioner.finish())
        diarizer.finish()
    voice = max((s.voice for s in diarizer.speakers()), key=lambda v: v.seconds, default=None)
    if voice is None or voice.seconds < SHORTEST_SAMPLE:
        problem = "is too short" if voice else "is silent, or too short to hold speech"
        raise OptionError(
            f"the voice sample for {name!r} {problem}; give 3 to 10 seconds of that person alone"
        )
    return voice


def recognise(found: Sequence[Voice], known: Mapping[str, Voice]) -> dict[int, str]:
    """Names for some of those that were found, by their places. No name is used twice."""
    if not (found and known):
        return {}
    names = list(known)
    margins = np.maximum(similarities(found, list(known.values())) - RECOGNISED, 0)
    pairs = zip(*linear_sum_assignment(margins, maximize=True), strict=True)
    return {int(row): names[column] for row, column in pairs if margins[row, column]}
