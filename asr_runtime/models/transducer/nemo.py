"""NeMo's contract, which onnx-asr's models follow. A step takes one row a call."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.engine.sessions.session import Session
from asr_runtime.errors import ModelError
from asr_runtime.models.transducer.engines import RecurrentEngine
from asr_runtime.models.transducer.family import TransducerFamily
from asr_runtime.support.tensors import Array, Floats

ENCODER_PORTS = ("audio_signal", "length", "outputs")
DECODER_PORTS = ("encoder_outputs", "targets", "target_length", "input_states_1", "input_states_2")


class NemoEngine(RecurrentEngine):
    def __init__(
        self, files: Sequence[Path], family: TransducerFamily, placement: Placement
    ) -> None:
        self.encoder = Session(files[0], placement, spins=False)
        decoder = Session(files[-1], placement)
        for session, names in ((self.encoder, ENCODER_PORTS), (decoder, DECODER_PORTS)):
            if missing := [n for n in names if n not in session.inputs | session.outputs]:
                raise ModelError(
                    f"{session.name} lacks '{missing[0]}', which NeMo's contract has; "
                    "take both graphs from one export of a Parakeet transducer"
                )
        scores = family.vocabulary_size + len(family.durations)
        layers, _, width = decoder.inputs["input_states_1"].dims
        for session, found, expected in (
            (self.encoder, self.encoder.inputs["audio_signal"].dims[1], family.bands),
            (decoder, decoder.outputs["outputs"].dims[-1], scores),
        ):
            if isinstance(found, int) and found != expected:
                raise ModelError(
                    f"{session.name} does not fit its settings: it has a size of {found:,} where "
                    f"they give {expected:,}; the graphs, config.json and vocab.txt must come "
                    "from one model"
                )
        # A row's hidden values and then its cells, each as the graph takes them.
        super().__init__(decoder, (2, cast(int, layers), 1, cast(int, width)), scores)

    def encode(self, *clips: Floats) -> Floats:
        (features,) = clips
        signal, length = np.ascontiguousarray(features.T[None]), np.array([len(features)], np.int64)
        encoded, lengths = self.encoder.run({"audio_signal": signal, "length": length})
        return np.ascontiguousarray(encoded[0].T[: int(lengths[0])])

    def step(self, binding: Binding, arrays: Mapping[str, Array], *, are_bound: bool) -> None:
        for row, logits in enumerate(arrays["logits"]):
            past, present = arrays["past_state"][row], arrays["present_state"][row]
            binding.run(
                {
                    "encoder_outputs": arrays["frame"][row, None, :, None],
                    "targets": arrays["input_ids"][row, None, None],
                    "target_length": np.array([1]),
                    "outputs": logits[None, None, None],
                    **{f"input_states_{n}": part for n, part in enumerate(past, 1)},
                    **{f"output_states_{n}": part for n, part in enumerate(present, 1)},
                }
            )
