"""The whole way from blocks of audio to spans, shared by files, arrays and live input."""

import numpy as np

from asr_runtime.audio.conditioner import FRAME, Conditioner
from asr_runtime.audio.source import Block
from asr_runtime.audio.speech.detector import VoiceDetector
from asr_runtime.audio.speech.spans import Span, SpanCutter
from asr_runtime.support.tensors import SAMPLE_RATE, Floats


class Segmenter:
    def __init__(self, cutter: SpanCutter, detector: VoiceDetector | None) -> None:
        """Without a detector, everything counts as speech."""
        self.cutter = cutter
        self._detector = detector
        self._conditioner = Conditioner()

    @property
    def seconds(self) -> float:
        return self.cutter.position / SAMPLE_RATE

    def feed(self, block: Block, fewest_frames: int = 1) -> list[Span]:
        """Audio is held back until there are that many frames to look at."""
        samples = self._conditioner.feed(block, fewest_frames)
        return self._cut(samples) if len(samples) else []

    def finish(self) -> list[Span]:
        return self._cut(self._conditioner.finish()) + self.cutter.finish()

    def _cut(self, samples: Floats) -> list[Span]:
        if self._detector:
            return self.cutter.feed(samples, self._detector(samples))
        return self.cutter.feed(samples, np.ones(-(-len(samples) // FRAME), np.float32))
