"""Warns of a side that stays silent, while there is time to mend it."""

import logging

import numpy as np

from asr_runtime.support.tensors import SAMPLE_RATE, Floats

SILENT_PEAK = 1e-3  # 60 dB below full scale.
# In seconds. Once a side has been heard, its people may only be listening.
AT_FIRST, LATER = 15.0, 120.0

log = logging.getLogger("asr_runtime")


class SilenceWatch:
    def __init__(self, side: str, advice: str) -> None:
        self._side, self._advice = side, advice
        self._seconds, self._longest = 0.0, AT_FIRST

    def hear(self, samples: Floats) -> None:
        before, seconds = self._seconds, len(samples) / SAMPLE_RATE
        if np.ptp(samples) >= 2 * SILENT_PEAK:
            if before >= self._longest:
                log.info("%s has sound now", self._side)
            self._seconds, self._longest = 0.0, LATER
            return
        self._seconds += seconds
        if before < self._longest <= self._seconds:
            log.warning("%s has been silent for %d s; %s", self._side, self._longest, self._advice)
