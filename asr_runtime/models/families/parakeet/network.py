"""Parakeet's layers: a FastConformer (Rekesh et al., 2023) and a transducer's two networks."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from asr_runtime.engine.graph.conformer import ConformerLayers
    from asr_runtime.engine.graph.heads import Heads
    from asr_runtime.engine.graph.writer import Value
    from asr_runtime.models.transducer.layers import StepLayers


class EncoderShape(NamedTuple):
    bands: int
    halvings: int  # Of the frame rate.
    input_scale: float
    layers: int
    heads: Heads
    most_frames: int


def encoder(nn: ConformerLayers, shape: EncoderShape) -> Value:
    x = nn.floats("features", [1, "feature_frames", shape.bands]).unsqueeze(1)
    at = "encoder.subsampling"
    x = nn.relu(nn.conv_2d(x, f"{at}.layers.0", stride=2))
    for first in range(2, 3 * shape.halvings - 1, 3):
        x = nn.conv_2d(x, f"{at}.layers.{first}", stride=2, depthwise=True)
        x = nn.relu(nn.conv_2d(x, f"{at}.layers.{first + 1}"))
    x = nn.scaled_linear(nn.flatten_channels(x), f"{at}.linear", shape.input_scale, outliers=True)

    for layer in range(shape.layers):
        at = f"encoder.layers.{layer}"
        x += nn.half_feed_forward(nn.norm(x, f"{at}.norm_feed_forward1"), f"{at}.feed_forward1")
        normed = nn.norm(x, f"{at}.norm_self_att")
        x += nn.relative_attention(normed, f"{at}.self_attn", shape.heads, shape.most_frames)
        x += convolution(nn, nn.norm(x, f"{at}.norm_conv"), f"{at}.conv")
        x += nn.half_feed_forward(nn.norm(x, f"{at}.norm_feed_forward2"), f"{at}.feed_forward2")
        x = nn.norm(x, f"{at}.norm_out")
    return x


def convolution(nn: ConformerLayers, x: Value, at: str) -> Value:
    x = nn.gated_linear(x, f"{at}.pointwise_conv1")
    x = nn.silu(nn.depthwise_conv(x, f"{at}.depthwise_conv", f"{at}.norm"))
    return nn.scaled_linear(x, f"{at}.pointwise_conv2")


def decoder(nn: StepLayers, layers: int, width: int) -> Value:
    """The prediction network on each row's last token, and the joint network with its frame."""
    x = nn.lookup("decoder.embedding", nn.indices("input_ids", ["rows"]))
    x = nn.linear(nn.lstm(x, "decoder.lstm", layers, width), "decoder.decoder_projector")
    return nn.linear(nn.relu(x + nn.floats("frame", ["rows", width])), "joint.head")
