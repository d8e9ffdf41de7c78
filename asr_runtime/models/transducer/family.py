"""What a transducer family provides."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING

from asr_runtime.models.framewise.family import FramewiseFamily

if TYPE_CHECKING:
    from asr_runtime.engine.graph.writer import Value
    from asr_runtime.models.transducer.layers import StepLayers


class TransducerFamily(FramewiseFamily):
    bands: int
    subsampling: int  # Feature frames for each of the encoder's.
    frame_width: int  # Of the encoder's output.

    @abstractmethod
    def decoder(self, nn: StepLayers) -> Value:
        """Write its prediction and joint networks."""
