"""Moonshine Streaming: tiny, small and medium."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from asr_runtime.engine.graph.heads import Heads, SlidingWindow
from asr_runtime.errors import ModelError
from asr_runtime.models.families.moonshine import controls
from asr_runtime.models.families.moonshine.network import decoder
from asr_runtime.models.families.moonshine_streaming import network
from asr_runtime.models.seq2seq.family import StreamingFamily
from asr_runtime.store.checkpoint import ModelSettings, require
from asr_runtime.support.tensors import SAMPLE_RATE, Floats

PIECE = 80  # Samples that are normalised together. Two convolutions make a frame of four.
VARIANCE_FLOOR = np.float32(1e-6)


class MoonshineStreaming(StreamingFamily):
    frame_samples = 4 * PIECE
    frame_seconds = frame_samples / SAMPLE_RATE
    max_frames = 30 * SAMPLE_RATE // frame_samples
    max_tokens = 448  # Its configuration's limit counts frames of audio.

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings, "Moonshine Streaming", span_seconds=(8.0, 20.0))
        config, encoder = settings.config, settings.config["encoder_config"]
        require(config, {"hidden_act": ["silu"]})
        require(encoder, {"hidden_act": ["gelu"], "sample_rate": [SAMPLE_RATE], "frame_ms": [5.0]})
        if config["max_position_embeddings"] < self.max_frames:
            raise ModelError(
                f"config.json needs max_position_embeddings of {self.max_frames} or more"
            )
        self.width, self.encoder_width = config["hidden_size"], encoder["hidden_size"]
        self.decoder_layers, self.decoder_heads = config["num_hidden_layers"], _heads(config)
        self.tied_embeddings = config.get("tie_word_embeddings", False)
        # As transformers reads them: each side's size counts the frame itself. Its makers'
        # exporter has them one frame longer at each end.
        sizes = encoder["sliding_windows"][: encoder["num_hidden_layers"]]
        windows = [SlidingWindow(*(max(size - 1, 0) for size in pair)) for pair in sizes]
        self.delay = sum(window.ahead for window in windows)

        heads, projects = _heads(encoder), self.width != self.encoder_width
        self.block_encoder = lambda nn: network.encoder(nn, PIECE, windows, heads)
        self.encoder = lambda nn: network.adapter(
            nn, self.encoder_width, self.max_frames, projects=projects
        )
        self.decoder = lambda nn: decoder(nn, self.decoder_layers, self.decoder_heads)

        start = config.get("decoder_start_token_id")
        self.start_token = config["bos_token_id"] if start is None else start
        self.end_token = config["eos_token_id"]
        self.suppressed = controls(settings, self.end_token)

    def block_input(self, samples: Floats) -> Floats:
        pieces = samples.reshape(-1, PIECE)
        pieces = pieces - pieces.mean(axis=1, keepdims=True)
        normalised: Floats = pieces / np.sqrt(
            (pieces**2).mean(axis=1, keepdims=True) + VARIANCE_FLOOR
        )
        return normalised

    def last_block(self, samples: Floats) -> Floats:
        """A piece that is not whole counts as silence, as under transformers' mask."""
        whole = len(samples) // PIECE * PIECE
        return np.pad(
            samples[:whole], (0, len(samples) - whole + -len(samples) % self.frame_samples)
        )


def _heads(config: Mapping[str, Any]) -> Heads:
    count, rotary = config["num_attention_heads"], config.get("rope_parameters") or {}
    size = config.get("head_dim") or config["hidden_size"] // count
    require({**config, **rotary}, {"num_key_value_heads": [count, None], "rope_type": ["default"]})
    return Heads(
        count=count,
        size=size,
        output_name="o_proj",
        rotary_size=int(size * rotary.get("partial_rotary_factor", 1.0 if rotary else 0.8)),
        rotary_base=rotary.get("rope_theta", 10_000.0),
    )
