"""Moonshine v1: tiny, base, and the models for single languages."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from asr_runtime.engine.graph.heads import Heads
from asr_runtime.models.families.moonshine import network
from asr_runtime.models.seq2seq.family import Seq2SeqFamily, Window
from asr_runtime.store.checkpoint import ModelSettings, require
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

# The three convolutions together see 895 samples and move on by 384.
FIELD_SAMPLES = 895
FRAME_SAMPLES = 384
# Exporters trace the encoder for clips of at least 2,048 samples.
SHORTEST_INPUT = 2048


class Moonshine(Seq2SeqFamily):
    max_frames = 30 * SAMPLE_RATE // FRAME_SAMPLES  # It was trained on clips of up to 30 s.
    frame_seconds = FRAME_SAMPLES / SAMPLE_RATE

    def __init__(self, settings: ModelSettings) -> None:
        # Its 194 tokens hold less of other languages, which it spells in smaller pieces.
        span_seconds = (8.0, 20.0) if {*settings.languages} <= {"en"} else (5.0, 15.0)
        super().__init__(settings, "Moonshine", span_seconds)
        config = settings.config
        require(config, {"encoder_hidden_act": ["gelu"], "decoder_hidden_act": ["silu"]})
        self.width = config["hidden_size"]
        self.max_tokens = config["max_position_embeddings"]
        self.decoder_layers = config["decoder_num_hidden_layers"]
        self.decoder_heads = _heads(config, "decoder")
        layers, heads = config["encoder_num_hidden_layers"], _heads(config, "encoder")
        self.encoder = lambda nn: network.encoder(nn, layers, heads)
        self.decoder = lambda nn: network.decoder(nn, self.decoder_layers, self.decoder_heads)

        self.start_token = config["decoder_start_token_id"]
        self.end_token = config["eos_token_id"]
        self.suppressed = controls(settings, self.end_token)

    def window(self, samples: Floats, *, exact: bool) -> Window:
        if len(samples) < SHORTEST_INPUT:
            samples = np.pad(samples, (0, SHORTEST_INPUT - len(samples)))
        frames = (len(samples) - FIELD_SAMPLES) // FRAME_SAMPLES + 1
        return Window.whole({"input_values": samples[None]}, frames)


def controls(settings: ModelSettings, end_token: int) -> tuple[int, ...]:
    """The tokens that are never written."""
    added = settings.tokenizer.get_added_tokens_decoder()
    special = {token for token, entry in added.items() if entry.special} - {end_token}
    return (*(settings.generation.get("suppress_tokens") or ()), *special)


def _heads(config: Mapping[str, Any], stack: str) -> Heads:
    count = config[f"{stack}_num_attention_heads"]
    size = config["hidden_size"] // count
    # transformers 5 moved the rotary settings into a table of their own.
    rotary = {**config, **(config.get("rope_parameters") or {})}
    require(
        rotary,
        {
            f"{stack}_num_key_value_heads": [count, None],
            "rope_type": ["default"],
            "rope_scaling": [None],
        },
    )
    return Heads(
        count=count,
        size=size,
        output_name="o_proj",
        rotary_size=int(size * rotary.get("partial_rotary_factor", 0.9)),
        rotary_base=rotary.get("rope_theta", 10_000.0),
    )
