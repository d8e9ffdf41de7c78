"""Decodes the audio that clients append."""

import base64
import io
from typing import Any

import numpy as np
import soundfile

from asr_runtime.apps.server.fields import wrong
from asr_runtime.audio.reading.blocks import BlockReader
from asr_runtime.support.tensors import Floats

G711 = {"audio/pcmu": "ULAW", "audio/pcma": "ALAW"}


class AudioDecoder:
    def __init__(self, format: str) -> None:
        self._blocks, self._levels = BlockReader(), None
        if law := G711.get(format):
            codes = io.BytesIO(bytes(range(256)))
            layout = {"format": "RAW", "subtype": law, "channels": 1, "samplerate": 8000}
            self._levels = soundfile.read(codes, dtype="float32", **layout)[0]

    def decode(self, encoded: Any) -> Floats:
        try:
            data = base64.b64decode(encoded, validate=True)
        except (TypeError, ValueError):
            raise wrong("audio", "must be text in base64") from None
        if self._levels is None:
            return self._blocks.read(data)[:, 0]
        samples: Floats = self._levels[np.frombuffer(data, np.uint8)]
        return samples
