"""Granite Speech 5 with a CTC head."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from asr_runtime.audio.features import HOP
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.models.ctc.family import CtcFamily, FixedWindow, Reach
from asr_runtime.models.families.granite import frontend, network
from asr_runtime.models.seam import ModelInfo
from asr_runtime.store.checkpoint import ModelSettings, require
from asr_runtime.support.tensors import SAMPLE_RATE, Floats
from asr_runtime.text.detokenizer import Vocabulary

if TYPE_CHECKING:
    from asr_runtime.engine.graph.conformer import ConformerLayers
    from asr_runtime.engine.graph.writer import Value

SPAN_SECONDS = (15.0, 30.0)
LONGEST_INPUT = 30.5  # Seconds: the longest span, with its margins.


class Granite(CtcFamily):
    lead, tail = 0.1, 0.24  # From forced alignments of LibriSpeech.
    doubt_weight = 2.0  # Hard speech then has a median of 0.9, and foreign speech 0.2.
    # Fitted to forced alignments of LibriSpeech. Many of its tokens are whole words.
    reach = Reach(0.067, 0.014, 0.02, 0.058, start_weight=0.67, closed_gap=0.1)

    def __init__(self, settings: ModelSettings) -> None:
        config, encoder = settings.config, settings.config["encoder_config"]
        count = encoder["num_attention_heads"]
        require(encoder, {"hidden_act": ["silu"], "num_key_value_heads": [count, None]})
        self._bands = encoder["num_mel_bins"]
        size = encoder.get("head_dim") or encoder["hidden_size"] // count
        self._shape = shape = network.EncoderShape(
            feature_width=2 * frontend.STACKED * self._bands,
            layers=encoder["num_hidden_layers"],
            halving_layers=frozenset(encoder["subsample_layers"]),
            heads=Heads(count=count, size=size, output_name="o_proj"),
            block=encoder["context_size"],
            head="encoder.out" if config.get("tie_word_embeddings", True) else "ctc_head",
        )
        self._subsampling = subsampling = 1 << len(shape.halving_layers)
        self.frame_seconds = subsampling * frontend.STACKED * HOP / SAMPLE_RATE
        blocks = math.ceil(LONGEST_INPUT / self.frame_seconds / shape.block)
        self.fixed_window = FixedWindow(blocks * shape.block * subsampling, subsampling)
        self.vocabulary_size, self.blank = config["vocab_size"], config["pad_token_id"]
        self.info = ModelInfo(
            name=settings.name,
            family="Granite",
            vocabulary=Vocabulary(
                settings.tokenizer, self.vocabulary_size, settings.whole_tokenizer
            ),
            languages=settings.languages,
            span_seconds=SPAN_SECONDS,
            joined_seconds=SPAN_SECONDS[1],
            shortens_pauses=True,
            relative_cost=3.5,
            doubt_below=0.7,
        )

    def features(self, samples: Floats) -> Floats:
        return frontend.features(samples, self._bands, self._subsampling)

    def encoder(self, nn: ConformerLayers) -> Value:
        return network.encoder(nn, self._shape)
