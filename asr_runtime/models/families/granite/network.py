"""Granite Speech 5's layers: a conformer with block attention (Saon et al., 2025).

Its first layers halve the frame rate, and its middle one is told its own guess at the tokens
(self-conditioned CTC; Nozaki and Komatsu, 2021).
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from asr_runtime.engine.graph.conformer import ConformerLayers
    from asr_runtime.engine.graph.heads import Heads
    from asr_runtime.engine.graph.writer import Value


class EncoderShape(NamedTuple):
    feature_width: int
    layers: int
    halving_layers: frozenset[int]
    heads: Heads
    block: int  # The frames that attend to each other.
    head: str  # The name of the last layer, which is usually the middle head again.


def encoder(nn: ConformerLayers, shape: EncoderShape) -> Value:
    x = nn.floats("features", [1, "feature_frames", shape.feature_width])
    x = nn.linear(x, "encoder.input_linear")
    for layer in range(shape.layers):
        at = f"encoder.layers.{layer}"
        x += nn.half_feed_forward(nn.norm(x, f"{at}.norm_feed_forward1"), f"{at}.feed_forward1")
        normed = nn.norm(x, f"{at}.norm_self_att")
        x += nn.block_attention(normed, f"{at}.self_attn", shape.heads, shape.block)
        normed = nn.norm(x, f"{at}.norm_conv")
        if layer in shape.halving_layers:
            x = nn.add_to_halved(x, convolution(nn, normed, f"{at}.conv", stride=2))
        else:
            x += convolution(nn, normed, f"{at}.conv", stride=1)
        x += nn.half_feed_forward(nn.norm(x, f"{at}.norm_feed_forward2"), f"{at}.feed_forward2")
        x = nn.norm(x, f"{at}.norm_out")
        if layer + 1 == shape.layers // 2:
            x += nn.linear(nn.softmax(nn.linear(x, "encoder.out")), "encoder.out_mid")
    return nn.linear(x, shape.head)


def convolution(nn: ConformerLayers, x: Value, at: str, stride: int) -> Value:
    x = nn.gated_linear(x, f"{at}.pointwise_lin1")
    x = nn.silu(nn.depthwise_conv(x, f"{at}.depthwise_conv", f"{at}.norm", stride))
    return nn.linear(x, f"{at}.pointwise_lin2")
