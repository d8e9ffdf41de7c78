"""Parakeet with a TDT, RNN-T or CTC head, from transformers' settings or from NeMo's."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from asr_runtime.audio.mel import HOP
from asr_runtime.families.parakeet import frontend, network
from asr_runtime.graph.heads import Heads
from asr_runtime.model import ModelInfo
from asr_runtime.store.checkpoint import ModelSettings, require
from asr_runtime.tensors import SAMPLE_RATE, Floats, Ints
from asr_runtime.text.detokenizer import Vocabulary
from asr_runtime.text.scripts import alphabet_of
from asr_runtime.transducer.family import TransducerFamily
from asr_runtime.transducer.search import Alphabet

TRANSFORMERS_TYPES = ("parakeet_tdt", "parakeet_rnnt", "parakeet_ctc")
PARAKEET_TYPES = (*TRANSFORMERS_TYPES, "nemo-conformer-tdt", "nemo-conformer-rnnt")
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


class Parakeet(TransducerFamily):
    def __init__(self, settings: ModelSettings) -> None:
        config, kind = settings.config, settings.config["model_type"]
        self.is_ctc = kind.endswith("ctc")
        self.durations = tuple(config.get("durations", TDT_DURATIONS if "tdt" in kind else ()))
        self.most_tokens_per_frame = 1 if self.is_ctc else config.get("max_symbols_per_step", 10)
        subsampling = config.get("encoder_config", config).get("subsampling_factor", 8)
        self.frame_seconds = subsampling * HOP / SAMPLE_RATE
        if kind in TRANSFORMERS_TYPES:
            self.bands = config["encoder_config"]["num_mel_bins"]
            self.vocabulary_size = config["vocab_size"]
            self.blank = config["pad_token_id" if self.is_ctc else "blank_token_id"]
            self._describe_network(config, subsampling)
        else:  # NeMo's settings come with graphs, so there is no network to write.
            self.bands = config.get("features_size", 80)
            self.vocabulary_size = settings.tokenizer.get_vocab_size()
            self.blank = self.vocabulary_size - 1
        vocabulary = Vocabulary(settings.tokenizer, self.vocabulary_size, settings.whole_tokenizer)
        self.info = ModelInfo(
            name=settings.name,
            family="Parakeet",
            vocabulary=vocabulary,
            languages=settings.languages,
            span_seconds=SPAN_SECONDS,
            joined_seconds=SPAN_SECONDS[1],
            overlooks_words=True,
            relative_cost=4.0,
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

    def _describe_network(self, config: Mapping[str, Any], subsampling: int) -> None:
        encoder = config["encoder_config"]
        require(config, {"hidden_act": ["relu"]})
        require(encoder, {"hidden_act": ["silu"], "subsampler_hidden_act": ["relu"]})
        require(encoder, {"subsampling_conv_stride": [2]})
        width, count = encoder["hidden_size"], encoder["num_attention_heads"]
        shape = network.EncoderShape(
            bands=self.bands,
            halvings=subsampling.bit_length() - 1,
            input_scale=width**0.5 if encoder.get("scale_input", True) else 1.0,
            layers=encoder["num_hidden_layers"],
            heads=Heads(count=count, size=width // count, output_name="o_proj"),
            most_frames=round(LONGEST_INPUT / self.frame_seconds),
        )
        head = "ctc_head" if self.is_ctc else "encoder_projector"
        self.frame_width = config["vocab_size" if self.is_ctc else "decoder_hidden_size"]
        self.encoder = lambda nn: nn.scaled_linear(network.encoder(nn, shape), head)
        layers = config.get("num_decoder_layers", 2)
        self.decoder = lambda nn: network.decoder(nn, layers, self.frame_width)
