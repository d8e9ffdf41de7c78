"""An encoder-decoder's graphs as a SpeechModel."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import cast

import numpy as np

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.models.hotwords import SPARE_ROWS
from asr_runtime.models.seam import DecodeRequest
from asr_runtime.models.seq2seq.batch import Seq2SeqBatch
from asr_runtime.models.seq2seq.family import Seq2SeqFamily, Window
from asr_runtime.models.seq2seq.protocol import BatchingEngine, Engine
from asr_runtime.models.seq2seq.span import Seq2SeqSpan
from asr_runtime.support.tensors import Floats

BASE_WIDTH = 512  # whisper-base's.
# Such a model loads slowly, and its spans take so long that the last would leave cores idle.
LARGE_WIDTH, LARGE_RELOAD_SECONDS = 1280, 300.0


class Seq2SeqModel:
    def __init__(self, family: Seq2SeqFamily, engine: Engine, placement: Placement) -> None:
        self.family, self.engine = family, engine
        self.info = replace(
            family.info,
            detects_language=bool(family.language_tokens),
            times_words=engine.aligns,
            seconds_before_reload=LARGE_RELOAD_SECONDS * (family.width >= LARGE_WIDTH),
            relative_cost=(family.width / BASE_WIDTH) ** 2,
            cores=placement.threads if placement.device == "cpu" else 1,
            batch_size=engine.batch_rows if isinstance(engine, BatchingEngine) else 1,
        )

    def window(self, samples: Floats, *, exact: bool) -> Window:
        return self.family.window(samples, exact=exact or not self.engine.folds)

    @contextmanager
    def encode(
        self, samples: Floats, *, exact: bool = False, beam_size: int = 1
    ) -> Iterator[Seq2SeqSpan]:
        window = self.window(samples, exact=exact)
        with self.engine.start(window, beam_size + SPARE_ROWS) as decoder:
            yield Seq2SeqSpan(self.family, window, samples, decoder)

    @contextmanager
    def start_batch(self) -> Iterator[Seq2SeqBatch]:
        with cast(BatchingEngine, self.engine).start_batch() as decoders:
            yield Seq2SeqBatch(self.family, decoders, self.window)

    def logits(
        self, samples: Floats, tokens: Sequence[int] | None = None
    ) -> tuple[Sequence[int], Floats]:
        """Half in one call and half in steps, so that every graph and the cache take part."""
        with self.encode(samples, exact=True) as span:
            tokens = span.search(DecodeRequest()).tokens if tokens is None else tokens
            given = [*self.family.opening(None, "transcribe"), *tokens]
            half = max(len(given) // 2, 1)
            span.decoder.rewind(0)
            rows = [span.decoder.advance([given[:half]], scored=half).logits.copy()]
            rows += [span.decoder.advance([[token]]).logits.copy() for token in given[half:]]
        return tokens, np.concatenate(rows)[-len(tokens) - 1 :]
