"""Whisper's layers (Radford et al., 2022)."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asr_runtime.engine.graph.heads import Heads
    from asr_runtime.engine.graph.layers import Layers
    from asr_runtime.engine.graph.writer import Value
    from asr_runtime.models.seq2seq.targets.base import DecoderLayers


def encoder(nn: Layers, layers: int, heads: Heads, bands: int) -> Value:
    x = nn.floats("features", [1, "feature_frames", bands])
    x = nn.gelu(nn.conv(x, "encoder.conv1", padding=1, precise=True))
    x = nn.gelu(nn.conv(x, "encoder.conv2", padding=1, stride=2))

    # The front end chooses which frames of the 30 s window to keep, and how much each counts.
    x, bias = nn.place_in_window(x, "encoder.embed_positions")

    for layer in range(layers):
        at = f"encoder.layers.{layer}"
        normed = nn.norm(x, f"{at}.self_attn_layer_norm")
        x += nn.attention(normed, f"{at}.self_attn", heads, bias=bias)
        hidden = nn.gelu(nn.linear(nn.norm(x, f"{at}.final_layer_norm"), f"{at}.fc1"))
        x += nn.linear(hidden, f"{at}.fc2", outliers=True)
    return nn.norm(x, "encoder.layer_norm")


def decoder(nn: DecoderLayers, layers: int, heads: Heads) -> None:
    x = nn.embed("decoder.embed_tokens") + nn.embed_positions("decoder.embed_positions")
    for layer in range(layers):
        at = f"decoder.layers.{layer}"
        normed = nn.norm(x, f"{at}.self_attn_layer_norm")
        x += nn.cached_attention(normed, f"{at}.self_attn", heads, layer)
        normed = nn.norm(x, f"{at}.encoder_attn_layer_norm")
        x += nn.cross_attention(normed, f"{at}.encoder_attn", heads, layer)
        hidden = nn.gelu(nn.linear(nn.norm(x, f"{at}.final_layer_norm"), f"{at}.fc1"))
        x += nn.linear(hidden, f"{at}.fc2")
    nn.score(nn.norm(x, "decoder.layer_norm"), "decoder.embed_tokens")
