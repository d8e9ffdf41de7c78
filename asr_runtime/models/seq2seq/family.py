"""What an encoder-decoder family provides: its front end, token rules and network."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from asr_runtime.models.seam import ModelInfo
from asr_runtime.models.seq2seq.dimensions import Dimensions
from asr_runtime.store.checkpoint import ModelSettings
from asr_runtime.support.tensors import Array, Floats, Ints
from asr_runtime.text.detokenizer import Vocabulary

if TYPE_CHECKING:
    from asr_runtime.engine.graph.layers import Layers
    from asr_runtime.engine.graph.stateful import StatefulLayers
    from asr_runtime.engine.graph.writer import Value
    from asr_runtime.models.seq2seq.targets.base import DecoderLayers


@dataclass(frozen=True, kw_only=True)
class Window:
    """A span of audio as the encoder takes it."""

    inputs: Mapping[str, Array]
    frame_bias: Floats  # Added to the attention score of each frame that the encoder gives.
    stand_ins: Ints  # For each frame of the audio, the one of those that stands for it.
    exact: bool = True

    @classmethod
    def whole(cls, inputs: Mapping[str, Array], frames: int) -> Window:
        """One in which each frame stands for itself."""
        bias = np.zeros(frames, np.float32)
        return cls(inputs=inputs, frame_bias=bias, stand_ins=np.arange(frames))

    @property
    def frames(self) -> int:
        return len(self.frame_bias)

    def over_audio(self, attention: Floats) -> Floats:
        """Attention [tokens, the encoder's frames], shared out over the frames of the audio."""
        shares: Floats = attention[:, self.stand_ins] * np.exp(-self.frame_bias[self.stand_ins])
        return shares


class Seq2SeqFamily(Dimensions, ABC):
    """One architecture with one checkpoint's settings: front end, token rules and network."""

    encoder: Callable[[Layers], Value]  # These two write its network.
    decoder: Callable[[DecoderLayers], None]
    frame_seconds: float
    foldings: tuple[str, ...] = ()  # Its ways to shorten a window: the quickest first, none last.
    folding = ""  # The one in use.

    start_token: int  # What follows it alone names the language, or says that nobody speaks.
    end_token: int
    suppressed_at_start: tuple[int, ...] = ()
    language_tokens: Mapping[str, int] = {}  # Empty where the model cannot tell languages apart.
    no_speech_token: int | None = None

    def __init__(
        self, settings: ModelSettings, name: str, span_seconds: tuple[float, float]
    ) -> None:
        self.tokenizer = settings.tokenizer
        self.vocabulary_size = settings.config["vocab_size"]
        self.info = ModelInfo(
            name=settings.name,
            family=name,
            vocabulary=Vocabulary(self.tokenizer, self.vocabulary_size, settings.whole_tokenizer),
            languages=settings.languages,
            span_seconds=span_seconds,
        )
        self.tied_embeddings = settings.config.get("tie_word_embeddings", True)
        self.declared_heads = settings.generation.get("alignment_heads") or ()

    @cached_property
    def suppressed_arrays(self) -> list[Ints]:
        """The tokens that are never written, and those that may not come first."""
        return [
            np.array([token for token in tokens if 0 <= token < self.vocabulary_size], np.int64)
            for tokens in (self.suppressed, self.suppressed_at_start)
        ]

    def set_up_folding(self, attention_in_silence: Floats | None, checked: str | None) -> None:
        """From what was measured when its graphs were built."""

    @abstractmethod
    def window(self, samples: Floats, *, exact: bool) -> Window: ...

    def whole_input(self, window: Window) -> dict[str, Array]:
        """An exact window's one input, for an encoder that cannot skip any of its padding."""
        return dict(window.inputs)

    def opening(self, language: str | None, task: str, prompt: Sequence[int] = ()) -> list[int]:
        """The tokens that the decoder is given before it writes."""
        return [self.start_token]


class StreamingFamily(Seq2SeqFamily):
    """Its `block_encoder` carries state, and its `encoder` only adapts that one's frames."""

    block_encoder: Callable[[StatefulLayers], Value]
    encoder_width: int
    frame_samples: int
    delay: int  # Frames that must follow one before it is final.

    @abstractmethod
    def block_input(self, samples: Floats) -> Floats:
        """For whole frames of samples."""

    @abstractmethod
    def last_block(self, samples: Floats) -> Floats:
        """The samples that end a span, made up to whole frames."""

    def window(self, samples: Floats, *, exact: bool) -> Window:
        """Here `samples` are the frames that the block encoder gave."""
        return Window.whole({"encoded_frames": samples[None]}, len(samples))
