"""What the search and the graph writers need to know of a transducer family."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from asr_runtime.model import ModelInfo
from asr_runtime.tensors import Floats
from asr_runtime.transducer.search import Alphabet

if TYPE_CHECKING:
    from asr_runtime.graph.conformer import ConformerLayers
    from asr_runtime.graph.writer import Value
    from asr_runtime.transducer.layers import StepLayers


class TransducerFamily(ABC):
    """One architecture with one checkpoint's settings: front end, tokens and network."""

    info: ModelInfo
    # These two write its network. With CTC the encoder gives the logits, and is all there is.
    encoder: Callable[[ConformerLayers], Value]
    decoder: Callable[[StepLayers], Value]
    frame_width: int  # Of the encoder's output.
    is_ctc: bool

    bands: int
    frame_seconds: float
    vocabulary_size: int  # With the blank.
    blank: int
    durations: tuple[int, ...]  # In frames. A TDT model scores them after its tokens.
    most_tokens_per_frame: int

    @abstractmethod
    def features(self, samples: Floats) -> Floats:
        """[time, bands]"""

    @abstractmethod
    def alphabet(self, language: str | None) -> Alphabet | None:
        """None where there is nothing to keep out."""
