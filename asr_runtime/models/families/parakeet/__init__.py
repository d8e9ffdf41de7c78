"""Parakeet with a TDT, RNN-T or CTC head, from transformers' settings or from NeMo's."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from asr_runtime.audio.features import HOP
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.models.ctc.family import CtcFamily, Reach
from asr_runtime.models.families.parakeet import frontend, network
from asr_runtime.models.framewise.family import FramewiseFamily
from asr_runtime.models.framewise.search import Alphabet
from asr_runtime.models.seam import ModelInfo
from asr_runtime.models.transducer.family import TransducerFamily
from asr_runtime.store.checkpoint import ModelSettings, require
from asr_runtime.support.tensors import SAMPLE_RATE, Floats, Ints
from asr_runtime.text.detokenizer import Vocabulary
from asr_runtime.text.scripts import alphabet_of

if TYPE_CHECKING:
    from asr_runtime.engine.graph.conformer import ConformerLayers
    from asr_runtime.engine.graph.writer import Value
    from asr_runtime.models.transducer.layers import StepLayers

NEMO_TYPES = ("nemo-conformer-tdt", "nemo-conformer-rnnt")
TRANSDUCER_TYPES = ("parakeet_tdt", "parakeet_rnnt", *NEMO_TYPES)
TDT_DURATIONS = (0, 1, 2, 3, 4)
SPAN_SECONDS = (15.0, 30.0)
LONGEST_INPUT = 32.0  # Seconds, for which the relative positions are stored.
LATIN = "cs da de en es et fi fr hr hu it lt lv mt nl pl pt ro sk sl sv"
# The alphabet of each language that a Parakeet model knows, as Unicode names its letters.
ALPHABETS = {
    **dict.fromkeys(LATIN.split(), "LATIN"),
    **dict.fromkeys(("bg", "ru", "uk"), "CYRILLIC"),
    "el": "GREEK",
}


class Parakeet(FramewiseFamily):
    """The front end and the FastConformer, which all of the heads share."""

    lead = 0.05
    # Its pieces are so short that even words made of music reach a mean probability of 0.6.
    doubt_weight = 2.0
    blank_setting: str  # Its name in transformers' settings.

    def __init__(self, settings: ModelSettings) -> None:
        config = settings.config
        subsampling = config.get("encoder_config", config).get("subsampling_factor", 8)
        self.subsampling = subsampling
        self.frame_seconds = subsampling * HOP / SAMPLE_RATE
        if config["model_type"] in NEMO_TYPES:  # They come with graphs, so no network is written.
            self.bands = config.get("features_size", 80)
            self.vocabulary_size = settings.tokenizer.get_vocab_size()
            self.blank = self.vocabulary_size - 1
        else:
            self.bands = config["encoder_config"]["num_mel_bins"]
            self.vocabulary_size, self.blank = config["vocab_size"], config[self.blank_setting]
            self._shape = self._encoder_shape(config["encoder_config"], subsampling)
        vocabulary = Vocabulary(settings.tokenizer, self.vocabulary_size, settings.whole_tokenizer)
        self.info = ModelInfo(
            name=settings.name,
            family="Parakeet",
            vocabulary=vocabulary,
            languages=settings.languages,
            span_seconds=SPAN_SECONDS,
            joined_seconds=SPAN_SECONDS[1],
            shortens_pauses=True,
            overlooks_words=True,
            relative_cost=4.0,
            doubt_below=0.8,
        )

    def features(self, samples: Floats) -> Floats:
        return frontend.log_mel(samples, self.bands)

    def alphabet(self, language: str | None) -> Alphabet | None:
        name = ALPHABETS.get(language or "")
        if name is None or name not in self._letters or len(self._letters) == 1:
            return None
        others = (tokens for other, tokens in self._letters.items() if other != name)
        return Alphabet(self._letters[name], np.concatenate([*others]))

    @cached_property
    def _letters(self) -> dict[str, Ints]:
        """The tokens of each alphabet."""
        pieces = self.info.vocabulary.pieces(range(self.vocabulary_size))
        names = np.array([alphabet_of(piece) for piece in pieces])
        names[self.blank] = ""
        return {name: np.flatnonzero(names == name) for name in {*names.tolist()} - {""}}

    def _encoder_shape(self, encoder: Mapping[str, Any], subsampling: int) -> network.EncoderShape:
        require(encoder, {"hidden_act": ["silu"], "subsampler_hidden_act": ["relu"]})
        require(encoder, {"subsampling_conv_stride": [2]})
        width, count = encoder["hidden_size"], encoder["num_attention_heads"]
        return network.EncoderShape(
            bands=self.bands,
            halvings=subsampling.bit_length() - 1,
            input_scale=width**0.5 if encoder.get("scale_input", True) else 1.0,
            layers=encoder["num_hidden_layers"],
            heads=Heads(count=count, size=width // count, output_name="o_proj"),
            most_frames=round(LONGEST_INPUT / self.frame_seconds),
        )


class ParakeetCtc(Parakeet, CtcFamily):
    blank_setting = "pad_token_id"
    reach = Reach(Parakeet.lead, Parakeet.tail)

    def encoder(self, nn: ConformerLayers) -> Value:
        return nn.scaled_linear(network.encoder(nn, self._shape), "ctc_head")


class ParakeetTransducer(Parakeet, TransducerFamily):
    blank_setting = "blank_token_id"

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        config, kind = settings.config, settings.config["model_type"]
        self.durations = tuple(config.get("durations", TDT_DURATIONS if "tdt" in kind else ()))
        self.most_tokens_per_frame = config.get("max_symbols_per_step", 10)
        if kind not in NEMO_TYPES:
            require(config, {"hidden_act": ["relu"]})
            self.frame_width = config["decoder_hidden_size"]
            self._decoder_layers = config.get("num_decoder_layers", 2)

    def encoder(self, nn: ConformerLayers) -> Value:
        return nn.scaled_linear(network.encoder(nn, self._shape), "encoder_projector")

    def decoder(self, nn: StepLayers) -> Value:
        return network.decoder(nn, self._decoder_layers, self.frame_width)
