"""What the runtime needs to know of a model family."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from asr_runtime.errors import ModelError
from asr_runtime.tensors import Array, Floats, Ints

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from asr_runtime.export.decoder_layers import DecoderLayers
    from asr_runtime.export.graph import Value
    from asr_runtime.export.layers import Layers


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """Everything about a model except its weights."""

    config: Mapping[str, Any]
    generation: Mapping[str, Any]
    tokenizer: Tokenizer  # It may be unable to encode.
    whole_tokenizer: Callable[[], Tokenizer]
    languages: tuple[str, ...] = ()  # As the catalogue or the model card declares them.
    attention_in_silence: Floats | None = None  # For each frame of an exact window.


@dataclass(frozen=True, kw_only=True)
class Heads:
    """The shape of one stack's attention layers."""

    count: int
    size: int
    output_name: str  # What checkpoints call the output projection.
    rotary_size: int = 0  # How many channels of each head turn with the position.
    rotary_base: float = 10_000.0

    @property
    def scale(self) -> float:
        return float(self.size**-0.5)

    def frequencies(self, size: int) -> Floats:
        """Radians per position for each pair among `size` channels; 0 where they do not turn."""
        turning = self.rotary_base ** -(np.arange(0, self.rotary_size, 2) / self.rotary_size)
        return np.pad(turning, (0, size // 2 - len(turning))).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class Window:
    """A span of audio as the encoder takes it."""

    inputs: Mapping[str, Array]
    frame_bias: Floats  # Added to the attention score of each frame that the encoder gives.
    stand_ins: Ints  # For each frame of the audio, the one of those that stands for it.
    exact: bool = True

    def over_audio(self, attention: Floats) -> Floats:
        """Attention [tokens, the encoder's frames], shared out over the frames of the audio."""
        shares: Floats = attention[:, self.stand_ins] * np.exp(-self.frame_bias[self.stand_ins])
        return shares


class Family(ABC):
    """One architecture with one checkpoint's settings: front end, token rules and network."""

    name: str
    width: int
    decoder_layers: int
    decoder_heads: Heads
    max_tokens: int
    max_frames: int
    frame_seconds: float
    # The lengths of the encoder's axes over a whole window. Empty where audio cannot be padded.
    window_sizes: Mapping[str, int] = {}
    folds_around_sinks = False  # Whether its attention in silence lets it shorten its windows.
    span_seconds: tuple[float, float]  # Speech that runs on is cut between these lengths.

    languages: tuple[str, ...]  # Empty where the model declares none.
    start_token: int  # What follows it alone names the language, or says that nobody speaks.
    end_token: int
    suppressed: tuple[int, ...]
    suppressed_at_start: tuple[int, ...] = ()
    language_tokens: Mapping[str, int] = {}  # Empty where the model cannot tell languages apart.
    no_speech_token: int | None = None
    takes_prompt = False
    tasks: tuple[str, ...] = ("transcribe",)

    def __init__(self, settings: ModelSettings) -> None:
        self.tokenizer = settings.tokenizer
        self.whole_tokenizer = settings.whole_tokenizer
        self.vocabulary_size: int = settings.config["vocab_size"]
        self.tied_embeddings: bool = settings.config.get("tie_word_embeddings", True)
        self._declared_heads = settings.generation.get("alignment_heads") or ()

    @property
    def alignment_heads(self) -> list[tuple[int, int]]:
        """The (layer, head) pairs whose cross-attention may follow the words in time."""
        layers, heads = range(self.decoder_layers), range(self.decoder_heads.count)
        declared = sorted({(layer, head) for layer, head in self._declared_heads})
        # Distilled models often keep their teacher's list, which names layers that they lack.
        if declared and all(layer in layers and head in heads for layer, head in declared):
            return declared
        return [(layer, head) for layer in layers[len(layers) // 2 :] for head in heads]

    @abstractmethod
    def window(self, samples: Floats, *, exact: bool) -> Window: ...

    @abstractmethod
    def whole_input(self, window: Window) -> dict[str, Array]:
        """An exact window's one input, for an encoder that cannot skip any of its padding."""

    @abstractmethod
    def opening(self, language: str | None, task: str, prompt: Sequence[int] = ()) -> list[int]:
        """The tokens that the decoder is given before it writes."""

    @abstractmethod
    def encoder(self, nn: Layers) -> Value: ...

    @abstractmethod
    def decoder(self, nn: DecoderLayers) -> None: ...

    def cross_attention_name(self, layer: int) -> str:
        return f"decoder.layers.{layer}.encoder_attn"


def require(config: Mapping[str, Any], supported: Mapping[str, Sequence[object]]) -> None:
    """Refuse variants of an architecture that its network here does not describe."""
    for key, values in supported.items():
        if key in config and config[key] not in values:
            raise ModelError(
                f"config.json sets {key} to {config[key]!r}; only {values[0]!r} is supported"
            )
