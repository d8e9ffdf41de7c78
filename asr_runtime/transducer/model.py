"""A transducer's graphs as a SpeechModel."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np

from asr_runtime.hotwords import SPARE_ROWS
from asr_runtime.model import Attempt, DecodeRequest
from asr_runtime.sessions.devices import Placement
from asr_runtime.tensors import Floats, log_sum_exp
from asr_runtime.text.words import timed_words, words_after
from asr_runtime.transducer.engines import Engine
from asr_runtime.transducer.family import TransducerFamily
from asr_runtime.transducer.search import Emission, Hypothesis, Rules, Scorer, search

# A token is written about this long after its sound begins, in seconds.
EMISSION_LAG = 0.05
# Its pieces are so short that even words made of music reach a mean probability of 0.6.
DOUBT_WEIGHT = 2
# A confidence. A search that resumes at a frame which it would have skipped can write nonsense.
DERAILED = 0.3
REPLAYED_TOKENS = 12  # They restore the prediction network's state, whose memory is short.
# Of audio. By then, separate workers would have saved about as much as loading again costs.
SECONDS_BEFORE_RELOAD = 300.0


class TransducerModel:
    def __init__(self, family: TransducerFamily, engine: Engine, placement: Placement) -> None:
        self.family, self.engine = family, engine
        cores = placement.threads if placement.device == "cpu" else 1
        self.info = replace(family.info, cores=cores, seconds_before_reload=SECONDS_BEFORE_RELOAD)

    @contextmanager
    def encode(
        self, samples: Floats, *, exact: bool = False, beam_size: int = 1
    ) -> Iterator[TransducerSpan]:
        with self.engine.start(self.family.features(samples), beam_size + SPARE_ROWS) as scorer:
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


class TransducerSpan:
    def __init__(self, family: TransducerFamily, scorer: Scorer) -> None:
        self.scorer = scorer
        self._family = family

    def language_probs(self, languages: Sequence[str]) -> dict[str, float]:
        return {}

    def no_speech_prob(self) -> None:
        return None

    def decode(self, request: DecodeRequest) -> Attempt:
        """The search costs little, so a draft is of no use. An untimed prefix is decoded again."""
        vocabulary = self._family.info.vocabulary
        emissions = [e for e in self.search(request).emissions if vocabulary.bytes_of(e.token)]
        tokens, logprobs = tuple(e.token for e in emissions), tuple(e.logprob for e in emissions)
        words = timed_words(vocabulary, tokens, logprobs, partial(self._times, emissions))
        if request.prefix:
            known = request.prefix[-1].end
            later = words_after(request.prefix, words) if request.resumes_at is None else words
            words = tuple(
                w._replace(start=max(w.start, known), end=max(w.end, known)) for w in later
            )
        attempt = Attempt(words=words, confidence=math.exp(DOUBT_WEIGHT * fmean(logprobs or [0])))
        if request.prefix and request.resumes_at is not None and attempt.confidence < DERAILED:
            afresh = self.decode(replace(request, resumes_at=None))
            return max(attempt, afresh, key=lambda each: each.confidence)
        return attempt

    def search(self, request: DecodeRequest) -> Hypothesis:
        family = self._family
        rules = Rules(
            vocabulary_size=family.vocabulary_size,
            blank=family.blank,
            durations=family.durations,
            merges_repeats=family.is_ctc,
            most_tokens_per_frame=family.most_tokens_per_frame,
            alphabet=family.alphabet(request.language),
            joins_word=family.info.vocabulary.joins_word,
            hotwords=request.hotwords,
        )
        if request.resumes_at is None:
            return search(self.scorer, rules, request.beam_size, request.check)
        known = [token for word in request.prefix for token in word.spelling][-REPLAYED_TOKENS:]
        frame = max(int(request.resumes_at / family.frame_seconds) - (not family.is_ctc), 0)
        return search(self.scorer, rules, request.beam_size, request.check, known, frame)

    def _times(
        self, emissions: list[Emission], words: list[list[int]]
    ) -> list[tuple[float, float]]:
        seconds = self._family.frame_seconds
        firsts, lasts = ([emissions[places[at]] for places in words] for at in (0, -1))
        starts = [max(first.frame * seconds - EMISSION_LAG, 0.0) for first in firsts]
        ends = [(last.frame + max(last.duration, 1)) * seconds for last in lasts]
        return list(zip(starts, map(min, ends, [*starts[1:], math.inf]), strict=True))
