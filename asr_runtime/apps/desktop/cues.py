"""The quiet sounds that tell someone who is looking at another window what has happened."""

from contextlib import suppress
from enum import Enum

NOTE_SECONDS = 0.06
LEVEL = 0.03  # Of full scale. The microphone may hear it.
RATE = 48_000
LATENCY = 0.1  # Seconds. With less, a model that is running leaves gaps in it.


class Cue(Enum):
    """Its notes, in hertz."""

    START = (1320,)
    END = (880,)
    FAILURE = (330, 330, 220)

    def play(self) -> None:
        """It does not wait, and a machine without loudspeakers does without."""
        import numpy as np
        import sounddevice

        times = np.arange(round(NOTE_SECONDS * RATE)) / RATE
        notes = [np.hanning(len(times)) * np.sin(2 * np.pi * each * times) for each in self.value]
        with suppress(sounddevice.PortAudioError):
            sounddevice.play(LEVEL * np.concatenate(notes), RATE, latency=LATENCY)
