"""Engines for other exporters' graphs, chosen by the inputs that the decoder declares."""

from collections.abc import Sequence
from pathlib import Path

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.session import Session
from asr_runtime.errors import ModelError
from asr_runtime.models.seq2seq.engines.foreign.base import ForeignEngine
from asr_runtime.models.seq2seq.engines.foreign.growing import GrowingEngine
from asr_runtime.models.seq2seq.engines.foreign.optimum import OptimumEngine
from asr_runtime.models.seq2seq.engines.foreign.packed import PackedEngine
from asr_runtime.models.seq2seq.engines.graphs import Graphs
from asr_runtime.models.seq2seq.family import Seq2SeqFamily

CONTRACTS: dict[str, type[ForeignEngine]] = {
    "past_key_self_0": GrowingEngine,
    "past_key_values.0.decoder.key": OptimumEngine,
    "kv_cache": PackedEngine,
}
# Whisper's older tokenizers leave out its 1,501 timestamps.
LEAST_SHARE_OF_VOCABULARY = 0.95


def load_foreign(
    files: Sequence[Path], family: Seq2SeqFamily, placement: Placement
) -> ForeignEngine:
    """`files` is the encoder and then the decoders; a lone one takes every token."""
    tokens, scored = family.tokenizer.get_vocab_size(), family.vocabulary_size
    if not LEAST_SHARE_OF_VOCABULARY * scored <= tokens <= scored:
        raise ModelError(
            f"tokenizer.json does not fit {family.info.name}: it has {tokens:,} tokens, "
            f"and {scored:,} were expected; use the model's own tokenizer"
        )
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
