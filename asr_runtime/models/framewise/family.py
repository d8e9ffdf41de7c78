"""What any family provides whose tokens are written frame by frame."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from asr_runtime.models.framewise.search import Alphabet, Rules
from asr_runtime.models.seam import DecodeRequest, ModelInfo
from asr_runtime.support.tensors import Floats

if TYPE_CHECKING:
    from asr_runtime.engine.graph.conformer import ConformerLayers
    from asr_runtime.engine.graph.writer import Value

# Of audio. By then, separate workers would have saved about as much as loading again costs.
SECONDS_BEFORE_RELOAD = 300.0


class FramewiseFamily(ABC):
    """One architecture with one checkpoint's settings: front end, tokens and network."""

    info: ModelInfo
    vocabulary_size: int  # With the blank.
    blank: int
    durations: tuple[int, ...] = ()  # In frames. A TDT model scores them after its tokens.
    most_tokens_per_frame = 1
    merges_repeats = False
    frame_seconds: float
    # A token's sound begins this many seconds before its frames, and ends that many after them.
    lead: float
    tail = 0.0
    doubt_weight: float  # The power that brings its mean probability to the scale of Whisper's.

    @abstractmethod
    def features(self, samples: Floats) -> Floats:
        """[time, width]"""

    @abstractmethod
    def encoder(self, nn: ConformerLayers) -> Value:
        """Write its network, from the features to [1, frames, width]."""

    def alphabet(self, language: str | None) -> Alphabet | None:
        """None where there is nothing to keep out."""
        return None

    def rules(self, request: DecodeRequest) -> Rules:
        return Rules(
            vocabulary_size=self.vocabulary_size,
            blank=self.blank,
            durations=self.durations,
            merges_repeats=self.merges_repeats,
            most_tokens_per_frame=self.most_tokens_per_frame,
            alphabet=self.alphabet(request.language),
            joins_word=self.info.vocabulary.joins_word,
            hotwords=request.hotwords,
        )
