"""Adapters for other exporters' graphs, chosen by the inputs that the decoder declares."""

from collections.abc import Sequence
from pathlib import Path

from asr_runtime.engine.devices import Placement
from asr_runtime.engine.foreign.base import ForeignEngine
from asr_runtime.engine.foreign.growing import GrowingEngine
from asr_runtime.engine.foreign.optimum import OptimumEngine
from asr_runtime.engine.foreign.packed import PackedEngine
from asr_runtime.engine.graphs import Graphs
from asr_runtime.engine.runtime import Session
from asr_runtime.errors import ModelError
from asr_runtime.families.base import Family

CONTRACTS: dict[str, type[ForeignEngine]] = {
    "past_key_self_0": GrowingEngine,
    "past_key_values.0.decoder.key": OptimumEngine,
    "kv_cache": PackedEngine,
}


def load_foreign(files: Sequence[Path], family: Family, placement: Placement) -> ForeignEngine:
    """`files` is the encoder and then the decoders; a lone one takes every token."""
    encoder = Session(files[0], placement, spins=False)
    decoders = [Session(file, placement) for file in files[1:]]
    for mark, engine in CONTRACTS.items():
        if mark in decoders[-1].inputs:
            return engine(Graphs(encoder, decoders[0], decoders[-1]), family)
    raise ModelError(
        f"{decoders[-1].name} follows no known contract: it takes "
        f"{', '.join(list(decoders[-1].inputs)[:4])}, and a decoder should take "
        f"{' or '.join(CONTRACTS)}; pass the model's checkpoint instead"
    )
