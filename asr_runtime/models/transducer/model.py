"""A transducer's graphs as a SpeechModel."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np

from asr_runtime.engine.sessions.devices import Placement
from asr_runtime.models.framewise.family import SECONDS_BEFORE_RELOAD
from asr_runtime.models.framewise.search import Hypothesis, Scorer, search, search_past_loops
from asr_runtime.models.framewise.span import FramewiseSpan
from asr_runtime.models.hotwords import SPARE_ROWS
from asr_runtime.models.seam import Attempt, DecodeRequest
from asr_runtime.models.transducer.engines import RecurrentEngine
from asr_runtime.models.transducer.family import TransducerFamily
from asr_runtime.support.tensors import Floats, log_sum_exp
from asr_runtime.text.words import words_after

# A confidence. A search that resumes at a frame which it would have skipped can write nonsense.
DERAILED = 0.3
SHARED_SECONDS = 3.0  # A shorter clip waits for the weights to be read, and not for arithmetic.
REPLAYED_TOKENS = 12  # They restore the prediction network's state, whose memory is short.


class TransducerModel:
    def __init__(
        self, family: TransducerFamily, engine: RecurrentEngine, placement: Placement
    ) -> None:
        self.family, self.engine = family, engine
        cores = placement.threads if placement.device == "cpu" else 1
        self.info = replace(
            family.info,
            cores=cores,
            seconds_before_reload=SECONDS_BEFORE_RELOAD,
            shared_seconds=SHARED_SECONDS * engine.shares_calls,
        )
        self._encoded: dict[bytes, Floats] = {}  # By their samples.

    def having_encoded(self, clips: Sequence[Floats]) -> TransducerModel:
        features, model = [*map(self.family.features, clips)], copy(self)
        ends = np.cumsum([math.ceil(len(each) / self.family.subsampling) for each in features])
        frames = np.split(self.engine.encode(*features), ends[:-1])
        model._encoded = {clip.tobytes(): own for clip, own in zip(clips, frames, strict=True)}
        return model

    @contextmanager
    def encode(
        self, samples: Floats, *, exact: bool = False, beam_size: int = 1
    ) -> Iterator[TransducerSpan]:
        encoded = self._encoded.get(samples.tobytes()) if self._encoded else None
        if encoded is None:
            encoded = self.engine.encode(self.family.features(samples))
        with self.engine.start(encoded, beam_size + SPARE_ROWS) as scorer:
            yield TransducerSpan(self.family, scorer)

    def logits(
        self, samples: Floats, tokens: Sequence[int] | None = None
    ) -> tuple[Sequence[int], Floats]:
        """Each token is followed by its frame. The scores are those just before and after it."""
        blank, size = self.family.blank, self.family.vocabulary_size
        with self.encode(samples) as span:
            if tokens is None:
                emissions = span.search(DecodeRequest()).emissions
                tokens = [number for e in emissions for number in (e.token, e.frame)]
            span.scorer.start()
            rows = [span.scorer.advance([0], [blank], [0]).copy()]
            for token, frame in zip(tokens[::2], tokens[1::2], strict=True):
                rows += [span.scorer.advance([0], [t], [frame]).copy() for t in (None, token)]
        # Tokens and durations are two distributions, so each is normalised by itself.
        parts = [part for part in np.split(np.concatenate(rows), [size], axis=1) if part.size]
        return tokens, np.hstack([[row - log_sum_exp(row) for row in part] for part in parts])


class TransducerSpan(FramewiseSpan):
    def __init__(self, family: TransducerFamily, scorer: Scorer) -> None:
        self.scorer = scorer
        self._family = family

    def decode(self, request: DecodeRequest) -> Attempt:
        """The search costs little, so a draft is of no use. An untimed prefix is decoded again."""
        family, emissions = self._family, self.search(request).emissions
        words = self._words(emissions)
        if request.resumes_at is None:
            words = words_after(request.prefix, words)
        logprobs = [e.logprob for e in emissions if family.info.vocabulary.bytes_of(e.token)]
        attempt = self._attempt(request.prefix, words, logprobs)
        if request.prefix and request.resumes_at is not None and attempt.confidence < DERAILED:
            afresh = self.decode(replace(request, resumes_at=None))
            return max(attempt, afresh, key=lambda each: each.confidence)
        return attempt

    def search(self, request: DecodeRequest) -> Hypothesis:
        family = self._family
        run = partial(search, self.scorer, width=request.beam_size, check=request.check)
        if request.resumes_at is not None:
            known = [token for word in request.prefix for token in word.spelling]
            frame = max(int(request.resumes_at / family.frame_seconds) - 1, 0)
            run = partial(run, known=known[-REPLAYED_TOKENS:], frame=frame)
        return search_past_loops(run, family.rules(request))
