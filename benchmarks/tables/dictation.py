"""`asr-runtime dictate` on a virtual desktop: its delay and its errors.

Each recording is cut down to its speech, begins at the press and ends at the release. It needs the
programs of the tests of dictation, whose desktop it uses.
"""

import statistics
import sys
import time

import numpy as np

from benchmarks.data import corpus
from benchmarks.data.corpus import Utterance
from benchmarks.tables import Rows

FRAME = 160  # Samples.
SPEECH_LEVEL = 0.05  # Of the loudest frame.
RIGHT_CTRL = "105"
PATIENCE, REST = 10.0, 1.0  # Seconds.


def trimmed(clip: Utterance) -> Utterance:
    samples = clip.samples[: len(clip.samples) // FRAME * FRAME]
    peaks = np.abs(samples).reshape(-1, FRAME).max(axis=1)
    loud = np.flatnonzero(peaks > SPEECH_LEVEL * peaks.max())
    return clip._replace(samples=samples[loud[0] * FRAME : (loud[-1] + 1) * FRAME])


def measure() -> Rows:
    sys.path.insert(0, str(corpus.ROOT / "tests"))
    from helpers.desktop import X11, dictating
    from helpers.room import opened_room

    yield "Speech", "From the release to the text, s", "At most", "WER"
    sentences = [clip for clip in map(trimmed, corpus.utterances("clean")) if 3 < clip.seconds < 7]
    sets = {"A sentence": sentences[::5], "A minute": [trimmed(corpus.long_recording(1.1))]}
    with opened_room() as room, X11() as desktop, dictating("-m", "auto", "-l", "en"):
        field = desktop.text_field()
        for name, clips in sets.items():
            delays, texts = [], []
            for clip in clips:
                desktop.keys("key", "x", "ctrl+a", "BackSpace", "sleep", "0.3")
                before = len(field)
                desktop.keys("keydown", RIGHT_CTRL)
                room.play(clip.samples)
                released = time.monotonic()
                desktop.keys("keyup", RIGHT_CTRL)
                while len(field) == before and time.monotonic() < released + PATIENCE:
                    time.sleep(0.05)
                delays.append(field.at - released if field[-1] else PATIENCE)
                texts.append(field[-1])
                time.sleep(REST)
            errors = corpus.word_error_rate(clips, texts)
            yield name, f"{statistics.median(delays):.2f}", f"{max(delays):.2f}", f"{errors:.1f}"
