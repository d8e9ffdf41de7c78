"""What the graph writers need to know of an encoder-decoder, beside its layers."""

from collections.abc import Mapping, Sequence

from asr_runtime.engine.graph.heads import Heads


class Dimensions:
    width: int
    decoder_layers: int
    decoder_heads: Heads
    declared_heads: Sequence[Sequence[int]]  # The alignment heads that its checkpoint names.
    max_tokens: int
    max_frames: int
    # The lengths of the encoder's axes over a whole window. Empty where audio cannot be padded.
    window_sizes: Mapping[str, int] = {}
    vocabulary_size: int
    tied_embeddings: bool
    suppressed: tuple[int, ...]  # The tokens that are never written.

    @property
    def alignment_heads(self) -> list[tuple[int, int]]:
        """The (layer, head) pairs whose cross-attention may follow the words in time."""
        layers, heads = range(self.decoder_layers), range(self.decoder_heads.count)
        declared = sorted({(layer, head) for layer, head in self.declared_heads})
        # Distilled models often keep their teacher's list, which names layers that they lack.
        if declared and all(layer in layers and head in heads for layer, head in declared):
            return declared
        return [(layer, head) for layer in layers[len(layers) // 2 :] for head in heads]
