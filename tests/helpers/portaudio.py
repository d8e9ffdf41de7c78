"""A stand-in for the sounddevice module."""

from types import SimpleNamespace

import numpy as np
import soxr

from helpers.audio import RATE


class FakePortAudio:
    """A sound card that takes only 44.1 kHz stereo, and delivers audio when a test says so."""

    PortAudioError = LookupError
    default = SimpleNamespace(device=(1, 0))

    def __init__(self):
        self.inputs = {"Speakers": 0, "USB Microphone": 2, "Webcam microphone": 1}
        self.closed = False
        self.played = []
        self._initialized = 1

    def query_devices(self):
        shared = {"hostapi": 0, "default_samplerate": 44_100.0}
        return [{"name": n, "max_input_channels": c, **shared} for n, c in self.inputs.items()]

    def query_hostapis(self, number):
        return {"name": "Fake"}

    def InputStream(self, *, samplerate, channels, blocksize, callback, **settings):
        if (samplerate, channels) != (44_100, 2):
            raise self.PortAudioError("Invalid sample rate")
        self.blocksize, self.callback = blocksize, callback
        return SimpleNamespace(start=lambda: None, close=lambda: setattr(self, "closed", True))

    def OutputStream(self, rate, **settings):
        return SimpleNamespace(start=lambda: None, close=lambda: None, write=self.played.append)

    def _initialize(self):
        pass

    _terminate = _initialize

    def deliver(self, audio, overflow=False):
        stereo = np.repeat(soxr.resample(audio, RATE, 44_100)[:, None], 2, axis=1)
        for block in np.split(stereo, range(self.blocksize, len(stereo), self.blocksize)):
            self.callback(block, len(block), None, SimpleNamespace(input_overflow=overflow))
            block[:] = np.nan  # PortAudio reuses its buffer.
