"""The three sessions of a model."""

from pathlib import Path
from typing import NamedTuple, Self

from asr_runtime.engine.devices import Placement
from asr_runtime.engine.runtime import Session


class Graphs(NamedTuple):
    encoder: Session
    decoder_init: Session
    decoder_step: Session

    @classmethod
    def load(cls, folder: Path, placement: Placement, *, replays: bool = False) -> Self:
        encoder, first, step = (folder / f"{name}.onnx" for name in cls._fields)
        return cls(
            Session(encoder, placement, spins=False),
            Session(first, placement, spins=False),
            Session(step, placement, replays=replays),
        )

    @property
    def self_caches(self) -> list[str]:
        """Names such as `key_self_0`, which take the prefixes `past_` and `present_`."""
        return [name.removeprefix("past_") for name in self.decoder_step.inputs if "_self_" in name]

    @property
    def cross_caches(self) -> list[str]:
        """What `decoder_init` computes from the audio for every later step to read."""
        presents = (name for name in self.decoder_init.outputs if name.startswith("present_"))
        return [name.removeprefix("present_") for name in presents if "_self_" not in name]
