"""The three sessions of a model."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.pool import Slab
from asr_runtime.engine.sessions.session import Session
from asr_runtime.support.tensors import Array


class Graphs(NamedTuple):
    encoder: Session
    decoder_init: Session
    decoder_step: Session

    @classmethod
    def load(cls, folder: Path, placement: Placement, *, replays: bool = False) -> Self:
        return cls(
            # Always packed. It would round otherwise, and change words, until it is loaded again.
            Session(folder / "encoder.onnx", placement, spins=False),
            Session(folder / "decoder_init.onnx", placement, spins=False),
            Session(folder / "decoder_step.onnx", placement, replays=replays),
        )

    def encode(
        self, inputs: Mapping[str, Array], frames: int, padded: int, slab: Slab
    ) -> dict[str, Array]:
        """The cross-attention caches for that many frames of audio, with zeros up to `padded`."""
        states = "encoder_hidden_states"
        audio = slab.view(states, self.decoder_init.inputs[states].shape(frames=padded))
        audio[:, frames:] = 0
        Binding(self.encoder).run({**inputs, states: audio[:, :frames]})
        presents = {
            name: slab.view(name, port.shape(frames=padded), port.dtype)
            for name, port in self.decoder_init.outputs.items()
        }
        Binding(self.decoder_init).run({states: audio, **presents})
        return {name.removeprefix("present_"): cache for name, cache in presents.items()}

    @property
    def self_caches(self) -> list[str]:
        """Names such as `key_self_0`, which take the prefixes `past_` and `present_`."""
        return [name.removeprefix("past_") for name in self.decoder_step.inputs if "_self_" in name]

    @property
    def cross_caches(self) -> list[str]:
        """What `decoder_init` computes from the audio for every later step to read."""
        return [name.removeprefix("present_") for name in self.decoder_init.outputs]
