"""Runs a transducer's graphs, with the LSTM's state fed back from the pool.

One graph is both the prediction and the joint network. After a blank it runs the LSTM again on the
same token and state, which costs less than a second graph: nine TDT steps in ten write a token.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.pool import CachePool, Slab, bytes_for
from asr_runtime.engine.sessions.session import Session, open_encoder
from asr_runtime.models.framewise.search import Scorer
from asr_runtime.support.tensors import Array, Floats


class RecurrentEngine(ABC):
    encoder: Session
    shares_calls = False

    def __init__(self, decoder: Session, state_shape: tuple[int, ...], scores: int) -> None:
        self.decoder = decoder
        # Of one row, in each of a slab's buffers.
        self.shapes = dict.fromkeys(("past_state", "present_state", "chosen"), state_shape)
        self.shapes["logits"] = (scores,)
        self.pool = CachePool(self._allocate)

    @contextmanager
    def start(self, encoded: Floats, rows: int) -> Iterator[Scorer]:
        """Lease the state of up to `rows` rows until the block ends."""
        with self.pool.lease(rows) as slab:
            yield RecurrentScorer(self, slab, encoded)

    @abstractmethod
    def encode(self, *features: Floats) -> Floats:
        """[frames, width]. Where it `shares_calls`, several clips may lie end to end."""

    @abstractmethod
    def step(self, binding: Binding, arrays: Mapping[str, Array], *, are_bound: bool) -> None:
        """Fill `logits` and `present_state` from `input_ids`, `frame` and `past_state`."""

    def _allocate(self, rows: int) -> Slab:
        return Slab(rows, {name: rows * bytes_for(shape) for name, shape in self.shapes.items()})


class RecurrentScorer:
    def __init__(self, engine: RecurrentEngine, slab: Slab, encoded: Floats) -> None:
        self.frames = len(encoded)
        self._engine = engine
        self._encoded = encoded
        self._binding = Binding(engine.decoder)
        self._rows = 0  # In the last step.
        self._arrays: dict[str, Array] = {
            "input_ids": np.zeros(slab.rows, np.int64),
            "frame": np.zeros((slab.rows, encoded.shape[1]), np.float32),
            **{name: slab.view(name, (slab.rows, *shape)) for name, shape in engine.shapes.items()},
        }

    def start(self) -> None:
        self._arrays["present_state"][0] = 0

    def advance(
        self, parents: Sequence[int], tokens: Sequence[int | None], frames: Sequence[int]
    ) -> Floats:
        before, rows = self._arrays, len(parents)
        arrays, last_tokens = {n: a[:rows] for n, a in before.items()}, before["input_ids"].tolist()
        for row, (parent, token, frame) in enumerate(zip(parents, tokens, frames, strict=True)):
            arrays["chosen"][row] = before["past_state" if token is None else "present_state"][
                parent
            ]
            arrays["input_ids"][row] = last_tokens[parent] if token is None else token
            arrays["frame"][row] = self._encoded[frame]
        arrays["past_state"][:] = arrays["chosen"]
        self._engine.step(self._binding, arrays, are_bound=rows == self._rows)
        self._rows = rows
        return arrays["logits"]


class TransducerEngine(RecurrentEngine):
    """For our own graphs."""

    def __init__(self, folder: Path, placement: Placement) -> None:
        self.encoder = open_encoder(folder, placement)
        self.shares_calls = "lengths" in self.encoder.inputs
        decoder = Session(folder / "decoder_step.onnx", placement)
        _, scores = decoder.outputs["logits"].shape(rows=1)
        super().__init__(decoder, decoder.inputs["past_state"].shape(rows=1)[1:], scores)

    def encode(self, *features: Floats) -> Floats:
        inputs: dict[str, Array] = {"features": np.concatenate(features)[None]}
        if self.shares_calls:
            inputs["lengths"] = np.array([len(clip) for clip in features], np.int64)
        encoded: Floats = self.encoder.run(inputs)[0][0]
        return encoded

    def step(self, binding: Binding, arrays: Mapping[str, Array], *, are_bound: bool) -> None:
        binding.run({} if are_bound and not self.decoder.copies_inputs else arrays)
