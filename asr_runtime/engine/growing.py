"""The adapter for the growing-cache contract, whose graphs take one token of one row a call."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from asr_runtime.engine.graphs import Graphs
from asr_runtime.engine.pool import CachePool, Slab, bytes_for
from asr_runtime.engine.protocol import Decoder, Step
from asr_runtime.engine.runtime import Binding
from asr_runtime.engine.swapping import SwappingCache, swapping_layout
from asr_runtime.errors import ModelError
from asr_runtime.families.base import Family, Window
from asr_runtime.tensors import Array, Floats


class GrowingEngine:
    aligns = False

    def __init__(self, graphs: Graphs, family: Family) -> None:
        _check_contract(graphs, family)
        self.graphs = graphs
        self.family = family
        self.pool = CachePool(self._layout)

    @contextmanager
    def start(self, window: Window, rows: int) -> Iterator[Decoder]:
        frames = len(window.frame_bias)
        with self.pool.lease(rows) as slab:
            audio = slab.view("audio", (1, frames, self.family.width))
            encoder = Binding(self.graphs.encoder)
            # The encoder's one input and one output have no agreed names.
            (samples,), (states,) = self.graphs.encoder.inputs, self.graphs.encoder.outputs
            encoder.bind({samples: window.inputs["input_values"], states: audio})
            encoder.run()

            shared = {"encoder_hidden_states": audio}
            for cache, shape in self._cross_shapes(frames).items():
                shared[f"past_{cache}"] = shared[f"present_{cache}"] = slab.view(cache, shape)
            yield GrowingDecoder(self.graphs, slab, shared, self.family.vocabulary_size)

    def _cross_shapes(self, frames: int) -> dict[str, tuple[int, ...]]:
        inputs = self.graphs.decoder_step.inputs
        return {c: inputs[f"past_{c}"].cache_shape(1, frames) for c in self.graphs.cross_caches}

    def _layout(self, rows: int) -> dict[str, int]:
        family = self.family
        shapes = {
            "audio": (family.max_frames, family.width),
            "logits": (max(rows, family.max_tokens), family.vocabulary_size),
            **self._cross_shapes(family.max_frames),
        }
        sizes = {name: bytes_for(shape) for name, shape in shapes.items()}
        return sizes | swapping_layout(self.graphs, rows, family.max_tokens)


class GrowingDecoder:
    def __init__(
        self, graphs: Graphs, slab: Slab, shared: dict[str, Array], vocabulary_size: int
    ) -> None:
        self._slab = slab
        self._vocabulary_size = vocabulary_size
        self._cache = SwappingCache(graphs, slab)
        self._first, self._later = Binding(graphs.decoder_init), Binding(graphs.decoder_step)
        self._first.bind(shared)
        self._later.bind(shared)

    def advance(self, tokens: Sequence[Sequence[int]], *, scored: int = 1) -> Step:
        rows, count = len(tokens), len(tokens[0])
        logits = self._slab.view("logits", (rows, scored, self._vocabulary_size))
        for index in range(count):
            # Positions that nobody asked for write where the first scored one will.
            self._append([row[index] for row in tokens], logits[:, max(index - count + scored, 0)])
        return Step(logits.reshape(rows * scored, -1), None)

    def reorder(self, parents: Sequence[int]) -> None:
        self._cache.select(parents, self._cache.length)

    def rewind(self, length: int) -> None:
        self._cache.select([0], length)

    def _append(self, tokens: Sequence[int], logits: Floats) -> None:
        past = self._cache.length
        caches = self._cache.extend(1)
        binding = self._later if past else self._first
        for row, token in enumerate(tokens):
            binding.bind({name: cache[row : row + 1] for name, cache in caches.items()})
            binding.bind(
                {
                    "input_ids": np.array([[token]], np.int64),
                    "cache_position": np.array([past], np.int64),
                    "logits": logits[row][None, None],
                }
            )
            binding.run()


def _check_contract(graphs: Graphs, family: Family) -> None:
    encoder, first, later = graphs
    (audio, *others) = encoder.inputs.values()
    if others or len(audio.dims) != 2 or len(encoder.outputs) != 1:
        raise ModelError(f"{encoder.name} should take audio [1, samples] and give hidden states")
    caches = [*graphs.self_caches, *graphs.cross_caches]
    expected = (
        (
            first,
            {"input_ids", "encoder_hidden_states", "logits", *(f"present_{c}" for c in caches)},
        ),
        (later, {"input_ids", "logits", "past_key_self_0", *(f"past_{c}" for c in caches)}),
    )
    for session, names in expected:
        if missing := names - {*session.inputs, *session.outputs}:
            raise ModelError(
                f"{session.name} does not follow the growing-cache contract: "
                f"it lacks '{min(missing)}'"
            )
    found = (first.inputs["encoder_hidden_states"].dims[-1], later.outputs["logits"].dims[-1])
    if "input_values" not in family.window(np.zeros(1, np.float32), exact=True).inputs or found != (
        family.width,
        family.vocabulary_size,
    ):
        raise ModelError(
            f"{later.name} was not exported from this {family.name} checkpoint; "
            "name the one that it came from"
        )
