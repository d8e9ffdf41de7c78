"""The `cuda` target: a step that can be replayed as a CUDA graph.

So it takes one token for each row, no shape depends on a length, and no value passes the host.
Whisper's window is never folded here: a new shape costs an accelerator more than folding saves.
"""

from functools import cached_property

import numpy as np

from asr_runtime.engine.graph.fused import multi_head_attention, round_up
from asr_runtime.engine.graph.heads import Heads
from asr_runtime.engine.graph.writer import Value
from asr_runtime.models.seq2seq.targets.base import Table
from asr_runtime.models.seq2seq.targets.fused import FusedLayers
from asr_runtime.support.tensors import MASKED

VOCABULARY_MULTIPLE = 64  # Tensor cores want aligned rows.
SHORTLIST = 8  # Enough for a beam of 7.


class CudaLayers(FusedLayers):
    has_fixed_frames = True

    def cross_attention(self, x: Value, name: str, heads: Heads, layer: int) -> Value:
        weights = self.attention_weights(name, heads, heads.size)
        query = self.by_span(self.project(x, weights.query))
        key, value = self.cross_cache(heads, layer, "spans")
        # The fused operator gives no attention weights, and is at its best without a mask.
        if self.aligning_heads(layer) or not self.dims.window_sizes:
            mask = self.frame_bias.unsqueeze(1, 2)
            attended, shares = self.attend(self.split_heads(query, heads), key, value, heads, mask)
            self.keep_alignment(shares, layer)
        else:
            parts = (self.for_product(query), key, value)
            attended = self.from_product(multi_head_attention(self.graph, heads, *parts))
        return self.by_row(self.project(attended, weights.output))

    def score(self, x: Value, embedding: str) -> None:
        """The logits stay on the device unless they are asked for; a shortlist usually does."""
        table = self.output_table(embedding)
        logits = self.as_float32(self.unembed(x.reshape(-1, self.dims.width), table))
        size = len(table.weight)
        bias = np.zeros(size)
        bias[[token for token in self.dims.suppressed if 0 <= token < size]] = MASKED
        bias[self.dims.vocabulary_size :] = MASKED
        with self.graph.computing_in(np.float32):
            logprobs = self.graph.op("LogSoftmax", logits + bias)
        best, tokens = self.graph.op_with_outputs(2, "TopK", logprobs, [SHORTLIST])
        self.graph.output("best_logprobs", best, np.float32, ["rows", SHORTLIST])
        self.graph.output("best_tokens", tokens, np.int64, ["rows", SHORTLIST])
        self.graph.output("logits", logits, np.float32, ["rows", size])
        self.output("alignment", self.alignment(), ["rows", "frames"])

    def new_table(self, name: str) -> Table:
        weight = self.weights[f"{name}.weight"]
        spare = round_up(len(weight), VOCABULARY_MULTIPLE) - len(weight)
        return Table(self, np.pad(weight, ((0, spare), (0, 0))))

    @cached_property
    def most_tokens(self) -> Value:
        return self.graph.constant(np.int32(self.dims.max_tokens))
