"""The quiet sounds that tell someone who is looking at another window what has happened."""

from contextlib import ExitStack, suppress
from enum import Enum

import numpy as np

from asr_runtime.pipeline.live.devices import portaudio

NOTE_SECONDS = 0.06
LEVEL = 0.03  # Of full scale. The microphone may hear it.
RATE = 48_000


class Cue(Enum):
    """Its notes, in hertz."""

    START = (1320,)
    END = (880,)
    FAILURE = (330, 330, 220)

    def play(self) -> ExitStack:
        """It does not wait, so close what it gives later. A machine may have no loudspeakers."""
        times = np.arange(round(NOTE_SECONDS * RATE)) / RATE
        notes = [np.hanning(len(times)) * np.sin(2 * np.pi * each * times) for each in self.value]
        samples = LEVEL * np.concatenate([*notes, 0 * times]).astype(np.float32)
        with suppress(portaudio().PortAudioError), ExitStack() as stack:
            # All of it fits in the buffer, so a model that is running leaves no gap in it.
            output = portaudio().OutputStream(RATE, channels=1, latency=len(samples) / RATE)
            stack.callback(output.close)
            output.start()
            output.write(samples)
            return stack.pop_all()
        return ExitStack()
