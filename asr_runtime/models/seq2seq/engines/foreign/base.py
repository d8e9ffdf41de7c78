"""What all foreign contracts share: the encoder, and checks that the graphs belong together."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from asr_runtime.engine.sessions.binding import Binding
from asr_runtime.engine.sessions.pool import CachePool, Slab, bytes_for
from asr_runtime.engine.sessions.session import Session
from asr_runtime.errors import ModelError
from asr_runtime.models.seq2seq.engines.graphs import Graphs
from asr_runtime.models.seq2seq.engines.kv_cache import CacheForm
from asr_runtime.models.seq2seq.family import Seq2SeqFamily, Window
from asr_runtime.models.seq2seq.protocol import Decoder
from asr_runtime.support.tensors import Array, Floats

AUDIO_MASK = "attention_mask"


class ForeignEngine(ABC):
    contract: str
    aligns = False
    folds = False

    def __init__(self, graphs: Graphs, family: Seq2SeqFamily) -> None:
        self.graphs = graphs
        self.family = family
        # The encoder's input and output have no agreed names.
        self._sound = next(name for name in graphs.encoder.inputs if name != AUDIO_MASK)
        self._states = next(iter(graphs.encoder.outputs))
        self._states_type = graphs.encoder.outputs[self._states].dtype
        silence = self._encoder_input(family.window(np.zeros(1, np.float32), exact=True))
        sound = silence.shape[1:] if family.window_sizes else [None]
        self.require_shape(graphs.encoder, self._sound, [None, *sound])
        self.require_shape(graphs.encoder, self._states, [None, None, family.width])
        for decoder in graphs[1:]:
            self.require_shape(decoder, "logits", [None, None, family.vocabulary_size])
        self.read_contract()
        self.pool = CachePool(self._allocate)

    @contextmanager
    def start(self, window: Window, rows: int) -> Iterator[Decoder]:
        with self.pool.lease(rows) as slab:
            shape = (slab.rows, window.frames, self.family.width)
            audio, sound = slab.view("audio", shape, self._states_type), self._encoder_input(window)
            # As long as the samples, not the frames.
            mask = np.ones((1, sound.shape[-1]), np.int64)
            arrays: dict[str, Array] = {
                self._sound: sound,
                AUDIO_MASK: mask,
                self._states: audio[:1],
            }
            Binding(self.graphs.encoder).run(arrays)
            yield self.decoder(slab, audio, mask)

    @abstractmethod
    def read_contract(self) -> None:
        """Learn the caches' names from the decoders, and refuse decoders that lack any."""

    @abstractmethod
    def layout(self, rows: int) -> dict[str, int]: ...

    @abstractmethod
    def decoder(self, slab: Slab, audio: Array, mask: Array) -> Decoder:
        """`audio` has room for every row of the slab, and the first is filled."""

    def logits(self, slab: Slab, rows: int, count: int) -> Array:
        dtype = self.graphs.decoder_step.outputs["logits"].dtype
        return slab.view("logits", (rows, count, self.family.vocabulary_size), dtype)

    def cache_forms(self, past: str, present: str, kinds: Sequence[str]) -> list[CacheForm]:
        """For each kind of cache. The names are patterns with {layer}, {kind} and {part}."""
        step, layers = self.graphs.decoder_step, range(self.family.decoder_layers)
        if past.format(layer=len(layers), kind=kinds[0], part="key") in step.inputs:
            raise self._mismatch(step, f"it has more than {len(layers)} layers")
        forms = []
        for kind in kinds:
            fields = [
                {"layer": n, "kind": kind, "part": p} for n in layers for p in ("key", "value")
            ]
            names = {past.format(**field): present.format(**field) for field in fields}
            heads = self.family.decoder_heads
            for name, output in names.items():
                self.require_shape(step, name, [None, heads.count, None, heads.size])
                self.require_shape(
                    self.graphs.decoder_init, output, [None, heads.count, None, None]
                )
            forms.append(CacheForm(names, heads, step.inputs[next(iter(names))].dtype))
        return forms

    def require(self, session: Session, names: Iterable[str]) -> None:
        if missing := [n for n in names if n not in session.inputs and n not in session.outputs]:
            raise ModelError(
                f"{session.name} lacks '{missing[0]}', which the {self.contract} contract has for "
                f"this {self.family.info.family} checkpoint; take all graphs from one export of it"
            )

    def require_shape(self, session: Session, name: str, shape: Sequence[int | None]) -> None:
        self.require(session, [name])
        dims = (session.inputs.get(name) or session.outputs[name]).dims
        pairs = zip(dims, shape, strict=False)
        fits = all(a == b for a, b in pairs if isinstance(a, int) and b is not None)
        if dims and not (fits and len(dims) == len(shape)):
            raise self._mismatch(session, f"'{name}' is {_shown(dims)}, not {_shown(shape)}")

    def _mismatch(self, session: Session, difference: str) -> ModelError:
        return ModelError(
            f"{session.name} was not exported from this {self.family.info.family} checkpoint: "
            f"{difference}; the graphs and their settings must come from one model"
        )

    def _encoder_input(self, window: Window) -> Floats:
        (sound,) = self.family.whole_input(window).values()
        return sound.swapaxes(1, -1)  # Exporters put the mel bands before time.

    def _allocate(self, rows: int) -> Slab:
        family = self.family
        shapes: Mapping[str, tuple[int, ...]] = {
            "audio": (rows, family.max_frames, family.width),
            "logits": (max(rows, family.max_tokens), family.vocabulary_size),
        }
        return Slab(rows, {name: bytes_for(s) for name, s in shapes.items()} | self.layout(rows))


def last_logits(logits: Array, scored: int) -> Floats:
    return np.asarray(logits[:, -scored:].reshape(-1, logits.shape[-1]), np.float32)


def _shown(dims: Sequence[int | str | None]) -> str:
    return f"[{', '.join(str(dim) if isinstance(dim, int) else '?' for dim in dims)}]"
