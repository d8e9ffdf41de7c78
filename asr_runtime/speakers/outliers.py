"""Makes up a given number of speakers, where fewer voices could be told apart."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from asr_runtime.speakers.clustering import Voice
from asr_runtime.speakers.segmentation import FRAME_SECONDS
from asr_runtime.speakers.voting import Speaker
from asr_runtime.speakers.windows import Phrase, Window


def with_outliers(
    speakers: list[Speaker], windows: Sequence[Window], start: float, fewest: int
) -> list[Speaker]:
    """Those who were not found said little, so each gets just one turn that fits its voice badly.

    Dividing a real voice instead would put much of its speech under a wrong name.
    """
    if len(speakers) >= fewest:
        return speakers
    timed = [(start + _middle(w, phrase), phrase) for w in windows for phrase in w.phrases]
    timed.sort(key=lambda pair: pair[0])
    times = [time for time, _ in timed]
    candidates = []
    for speaker in speakers:
        for span in speaker.spans:
            if within := timed[bisect_left(times, span[0]) : bisect_left(times, span[1])]:
                voice = Voice.of([phrase for _, phrase in within])
                candidates.append(
                    (float(voice.vector @ speaker.voice.vector), span, voice, speaker)
                )
    guesses: list[Speaker] = []
    for _, span, voice, speaker in sorted(candidates, key=lambda candidate: candidate[0]):
        if len(speakers) + len(guesses) < fewest and len(speaker.spans) > 1:
            speaker.spans.remove(span)
            guesses.append(Speaker(voice, [span], is_guess=True))
    return speakers + guesses


def _middle(window: Window, phrase: Phrase) -> float:
    frame = np.average(np.arange(len(phrase.activity)), weights=phrase.activity)
    return float(window.first + phrase.first + frame) * FRAME_SECONDS
