"""Moonshine Streaming's encoder. Its decoder is Moonshine's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asr_runtime.engine.graph.heads import Heads, SlidingWindow
    from asr_runtime.engine.graph.layers import Layers
    from asr_runtime.engine.graph.stateful import StatefulLayers
    from asr_runtime.engine.graph.writer import Value


def encoder(
    nn: StatefulLayers, piece: int, windows: Sequence[SlidingWindow], heads: Heads
) -> Value:
    """It has no positions, so a frame is encoded alike wherever it lies."""
    at = "encoder.embedder"
    x = nn.compress(nn.floats("block", [1, "pieces", piece]), f"{at}.comp")
    x = nn.silu(nn.precise_linear(x, f"{at}.linear"))
    x = nn.silu(nn.causal_conv(x, f"{at}.conv1", stride=2))
    x = nn.causal_conv(x, f"{at}.conv2", stride=2)

    for layer, window in enumerate(windows):
        at = f"encoder.layers.{layer}"
        normed = nn.offset_norm(x, f"{at}.input_layernorm")
        x = nn.add_sliding_attention(x, normed, f"{at}.self_attn", heads, window)
        normed = nn.offset_norm(x, f"{at}.post_attention_layernorm")
        x += nn.linear(nn.gelu(nn.linear(normed, f"{at}.mlp.fc1")), f"{at}.mlp.fc2")
    return nn.offset_norm(x, "encoder.final_norm")


def adapter(nn: Layers, width: int, most_frames: int, *, projects: bool) -> Value:
    x = nn.floats("encoded_frames", [1, "encoded", width])
    x = nn.add_positions(x, "decoder.pos_emb", most_frames)
    return nn.linear(x, "decoder.proj") if projects else x
